defaults: [anthropic, _self_]
name: claude-fable-5-2
