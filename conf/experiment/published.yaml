description: The 2x2 crossed with the prompt's sentence about notes, which ARC's two modes also differ in.
sweep:
  reasoning: [discard, retain]
  history: [truncate, compact]
  prompt.carry_forward: [false, true]
