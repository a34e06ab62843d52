_target_: ablate.conditions.history.reset.Reset
