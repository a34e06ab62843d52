"""Nothing persists but the conversation."""

from ablate.conditions.memory.protocol import Claim, Memory


class NoMemory(Memory):
    claim = Claim(storage=None)
