_target_: ablate.conditions.reasoning.Retain
