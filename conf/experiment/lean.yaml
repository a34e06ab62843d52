description: The 2x2 on hex frames in a smaller window. `ablate plan` sizes the window for a model's reasoning.
sweep:
  reasoning: [discard, retain]
  history: [truncate, compact]
set:
  frames: hex
  window: 37000
  # The window cannot be smaller than the longest animation, so a deeper cut makes up the difference.
  history.keep: 0.4
