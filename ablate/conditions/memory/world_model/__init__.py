"""Memory as a world model: one program that predicts the game."""

from ablate.conditions.memory.world_model.memory import WorldModel

__all__ = ["WorldModel"]
