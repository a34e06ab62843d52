# Nothing persists but the conversation.
_target_: ablate.conditions.memory.none.NoMemory
