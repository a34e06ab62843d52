defaults: [anthropic, _self_]
name: claude-opus-4-6
cut_voids_reasoning: false
