# Reasoning is removed when its turn ends.
_target_: ablate.conditions.reasoning.Discard
