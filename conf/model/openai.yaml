# OpenAI's Responses API.
defaults: [_base, _self_]
protocol: responses
name: gpt-5.6-sol
base_url: ${oc.env:OPENAI_BASE_URL,https://api.openai.com/v1}
api_key_env: OPENAI_API_KEY
provider: openai
# Always sent, because some models do not reason when it is left out.
effort: medium
# Whether the server accepts reasoning.context.
reasoning_context: true
native_compaction: in_reply
