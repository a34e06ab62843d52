defaults: [anthropic, _self_]
name: claude-mythos-5
cut_voids_reasoning: false
