defaults: [openai, _simulated]
