# Gemini's Chat Completions endpoint. Give it model.name.
defaults: [chat, _self_]
base_url: https://generativelanguage.googleapis.com/v1beta/openai
api_key_env: GEMINI_API_KEY
provider: google
