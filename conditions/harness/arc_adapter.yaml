description: ARC's provider adapter with OpenAI's server-side compaction, the condition behind the published 38.3%.
approximates:
  name: ARC's provider adapter
  version: continuous_conversation, September 2026
  unknown:
    - the exact settings of the run that scored 38.3%
  left_out:
    - its prompt, unless prompt.file gives it
set:
  reasoning: retain
  history: native
  prompt.carry_forward: false
  tools: none
  actions_per_turn: 1
  frames: official
  max_frames: 7
  window: 175000
