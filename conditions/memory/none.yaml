_target_: ablate.conditions.memory.none.NoMemory
