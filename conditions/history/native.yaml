# The provider's own compaction.
_target_: ablate.conditions.history.native.Native
# Where compaction is on demand, the share of the window kept word for word. Otherwise the server decides.
keep: 0.6
