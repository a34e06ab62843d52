description: Reasoning retention crossed with compaction.
sweep:
  reasoning: [discard, retain]
  history: [truncate, compact]
