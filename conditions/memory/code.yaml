# The workspace lasts for the whole episode.
_target_: ablate.conditions.memory.code.Code
