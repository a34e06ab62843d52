defaults:
  - experiment: two_by_two
  - model: sim
  - suite: probes
  - reasoning: retain
  - history: compact
  - _self_

frames: ${suite.presets.frames}
max_frames: ${suite.presets.max_frames}
window: ${suite.presets.window}
prompt:
  carry_forward: true

seeds: 3
concurrency: 8
limits:
  actions: null
  usd: null
  tokens: null
  retry_seconds: 900

name: null
results_dir: results
