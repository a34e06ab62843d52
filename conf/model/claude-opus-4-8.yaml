defaults: [anthropic, _self_]
name: claude-opus-4-8
cut_voids_reasoning: false
