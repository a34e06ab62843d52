defaults: [anthropic, _self_]
name: claude-fable-5
cut_voids_reasoning: false
