description: ARC's provider adapter with OpenAI's server-side compaction, the condition behind the published 38.3%.
set:
  reasoning: retain
  history: native
  prompt.carry_forward: false
  frames: official
  max_frames: 7
  window: 175000
