# OpenRouter. Give it model.name.
defaults: [chat, _self_]
base_url: https://openrouter.ai/api/v1
api_key_env: OPENROUTER_API_KEY
provider: openrouter
request:
  # Otherwise it may change the upstream provider in mid-run, or cut the middle out of a prompt.
  provider: {allow_fallbacks: false, require_parameters: true}
  transforms: []
