# A llama.cpp server. Give it model.name.
defaults: [vllm, _self_]
base_url: http://127.0.0.1:8080/v1
api_key_env: LLAMA_API_KEY
