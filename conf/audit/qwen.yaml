install: npm install -g @qwen-code/qwen-code
version: [qwen, --version]
first: [qwen, --auth-type, openai, --model, "{model}", --prompt, "{prompt}"]
next: [qwen, --auth-type, openai, --model, "{model}", --continue, --prompt, "{prompt}"]
models: [qwen3-coder-plus, qwen3-coder-flash]
files:
  .qwen/settings.json: |
    {
      "general": {"enableAutoUpdate": false},
      "privacy": {"usageStatisticsEnabled": false},
      "telemetry": {"enabled": false},
      "model": {"generationConfig": {"contextWindowSize": {window}}}
    }
