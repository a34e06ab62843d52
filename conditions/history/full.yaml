# A control: nothing is ever cut.
_target_: ablate.conditions.history.full.Full
