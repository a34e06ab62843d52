# Anthropic's Messages API.
defaults: [_base, _self_]
protocol: anthropic
name: claude-opus-5-6
base_url: ${oc.env:ANTHROPIC_BASE_URL,https://api.anthropic.com}
api_key_env: ANTHROPIC_API_KEY
provider: anthropic
# Its tokenizer is not public. A token a byte never underestimates.
encoding: bytes
# Always sent, because the default differs by model.
effort: medium
thinking: {type: adaptive}
betas: []
request:
  cache_control: {type: ephemeral}
cut_voids_reasoning: true
native_compaction: on_demand
