"""The simulated model: a small, general explorer that knows only what its prompt shows."""

from ablate.simulator.player.answers import REASONING_MARKER, play

__all__ = ["REASONING_MARKER", "play"]
