# The simulator, through Chat Completions.
defaults: [chat, _simulated]
