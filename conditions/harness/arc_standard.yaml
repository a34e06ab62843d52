description: ARC's standard harness, the condition behind the published 13.3%.
set:
  reasoning: discard
  history: truncate
  history.keep: 1
  prompt.carry_forward: true
  frames: official
  max_frames: 7
  window: 175000
