_target_: ablate.conditions.reasoning.Discard
