# The simulator, through Responses.
defaults: [openai, _simulated]
