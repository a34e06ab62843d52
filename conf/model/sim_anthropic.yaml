defaults: [anthropic, _simulated]
