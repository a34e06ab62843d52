defaults: [anthropic, _self_]
name: claude-mythos-5-1
