install: npm install -g @openai/codex
version: [codex, --version]
first: [codex, exec, --skip-git-repo-check, --model, "{model}", "{prompt}"]
next: [codex, exec, --skip-git-repo-check, --model, "{model}", resume, --last, "{prompt}"]
models: [gpt-5.6-sol, gpt-5.6-terra]
env:
  CODEX_API_KEY: "{key}"
# Codex has no tool that only reads. This JavaScript prints a constant and calls nothing.
call: {name: exec, input: "text({text})"}
files:
  # The built-in provider is kept, because a custom one is not offered remote compaction.
  .codex/config.toml: |
    openai_base_url = "{base_url}"
    model_context_window = {window}
    sandbox_mode = "read-only"
    check_for_update_on_startup = false
    [analytics]
    enabled = false
    [feedback]
    enabled = false
    [otel]
    metrics_exporter = "none"
    [features]
    apps = false
    plugins = false
    daemon_auto_start = false
    daemon_updates = false
