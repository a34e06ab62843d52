# A control: each turn starts fresh.
_target_: ablate.conditions.history.reset.Reset
