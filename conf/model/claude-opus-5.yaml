defaults: [anthropic, _self_]
name: claude-opus-5
cut_voids_reasoning: false
