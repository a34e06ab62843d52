defaults: [anthropic, _self_]
name: claude-sonnet-5
cut_voids_reasoning: false
