install: npm install -g opencode-ai
version: [opencode, --version]
first: [opencode, run, --model, "openai/{model}", "{prompt}"]
next: [opencode, run, --model, "openai/{model}", --continue, "{prompt}"]
models: [gpt-5.6-sol, gpt-5.6-terra]
env:
  OPENCODE_DISABLE_AUTOUPDATE: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
  # It installs its plugin package at start-up.
  npm_config_offline: "true"
files:
  .config/opencode/opencode.json: |
    {"autoupdate": false, "share": "disabled", "provider": {"openai": {
      "options": {"baseURL": "{base_url}"},
      "models": {
        "gpt-5.6-sol": {"reasoning": true, "limit": {"context": {window}, "input": {window}, "output": 32000}},
        "gpt-5.6-terra": {"reasoning": true, "limit": {"context": {window}, "input": {window}, "output": 32000}}
      }
    }}}
