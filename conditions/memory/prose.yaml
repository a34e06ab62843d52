# Entries that the model writes and consolidates.
_target_: ablate.conditions.memory.prose.Prose
# Entries. The one published run of such a memory averaged 23 between consolidations.
consolidate_every: 20
# The share of the window that recalled text may take at once.
recall: 0.05
