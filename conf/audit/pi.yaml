install: npm install -g @earendil-works/pi-coding-agent
version: [pi, --version]
first: [pi, --provider, audit, --model, "{model}", --print, "{prompt}"]
next: [pi, --provider, audit, --model, "{model}", --continue, --print, "{prompt}"]
models: [gpt-5.6-sol, gpt-5.6-terra]
env:
  PI_OFFLINE: "1"
  PI_TELEMETRY: "0"
  PI_SKIP_VERSION_CHECK: "1"
files:
  .pi/agent/models.json: |
    {"providers": {"audit": {"baseUrl": "{base_url}", "api": "openai-responses", "apiKey": "{key}", "models": [
      {"id": "gpt-5.6-sol", "reasoning": true, "contextWindow": {window}},
      {"id": "gpt-5.6-terra", "reasoning": true, "contextWindow": {window}}
    ]}}}
