# DeepSeek. Give it model.name.
# It ignores earlier reasoning without tools and demands it with them. The preflight says which arm can run.
defaults: [chat, _self_]
base_url: https://api.deepseek.com/v1
api_key_env: DEEPSEEK_API_KEY
provider: deepseek
