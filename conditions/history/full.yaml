_target_: ablate.conditions.history.full.Full
