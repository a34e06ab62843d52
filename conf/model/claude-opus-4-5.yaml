defaults: [anthropic, _self_]
name: claude-opus-4-5
thinking: {type: enabled, budget_tokens: 16000}
cut_voids_reasoning: false
native_compaction: null
