# A vLLM server. Give it model.name.
defaults: [chat, _self_]
base_url: http://127.0.0.1:8000/v1
api_key_env: VLLM_API_KEY
request:
  # Without it, Qwen's templates leave out the reasoning of earlier turns.
  chat_template_kwargs: {preserve_thinking: true}
