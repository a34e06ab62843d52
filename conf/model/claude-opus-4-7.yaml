defaults: [anthropic, _self_]
name: claude-opus-4-7
cut_voids_reasoning: false
