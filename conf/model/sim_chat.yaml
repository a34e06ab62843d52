defaults: [chat, _simulated]
