defaults: [anthropic, _self_]
name: claude-haiku-5-5
# Accounts made before 2026-08-31 can set this to false. The preflight checks it.
cut_voids_reasoning: true
