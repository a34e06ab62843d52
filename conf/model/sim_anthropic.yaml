# The simulator, through Messages.
defaults: [anthropic, _simulated]
