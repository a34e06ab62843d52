protocol: ???
name: ???
base_url: ???
api_key_env: null
encoding: o200k_base
effort: null
max_output_tokens: 32000
request: {}
reasoning_context: false
counts_replayed_reasoning: true
stream: true
timeout_seconds: 1800
provider: null
price:
  input: null
  output: null
  cache_read: null
  cache_write: null
