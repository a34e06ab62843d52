description: Reasoning, history and memory, crossed.
sweep:
  reasoning: [discard, retain]
  history: [truncate, compact]
  memory: [prose, code]
