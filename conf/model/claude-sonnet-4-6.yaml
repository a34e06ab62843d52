defaults: [anthropic, _self_]
name: claude-sonnet-4-6
cut_voids_reasoning: false
