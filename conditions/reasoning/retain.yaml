# Reasoning is replayed unchanged in later turns.
_target_: ablate.conditions.reasoning.Retain
