description: ARC's standard harness, the condition behind the published 13.3%.
approximates:
  name: ARC's standard harness
  version: manual_rolling
  left_out:
    - its prompt, unless prompt.file gives it
    - counting the window in characters
set:
  reasoning: discard
  history: truncate
  history.keep: 1
  prompt.carry_forward: true
  tools: none
  actions_per_turn: 1
  frames: official
  max_frames: 7
  window: 175000
