_target_: ablate.conditions.memory.code.Code
