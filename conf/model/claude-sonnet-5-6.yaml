defaults: [anthropic, _self_]
name: claude-sonnet-5-6
