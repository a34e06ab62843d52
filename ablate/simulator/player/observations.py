"""Reads the boards out of an observation."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

SIDE = 64
RESET = "RESET"
CLICK = "ACTION6"
REMEMBERED = 2048
"""The size of each cache of pure work: the entries in view of a dozen long episodes."""

Point = tuple[int, int]

_STEP = re.compile(
    r"(?:Start|After (?P<action>RESET|ACTION[1-57]|ACTION6 (?P<x>[0-9]{1,2}) (?P<y>[0-9]{1,2})))[^\n:]*:\n"
    r"State: (?P<state>\w+)\nLevels completed: (?P<level>[0-9]{1,4})\n"
)
_FRAME = re.compile(r"Frame [^\n]*:\n((?:(?:[0-9a-f]{64}| *\[[0-9, ]+\])(?:\n|\Z)){64})")
_OFFER = re.compile(r"Available actions:(.*)")
_ACTION = re.compile(r"ACTION[1-7]|RESET")
_FROM_HEX = bytes.maketrans(b"0123456789abcdef", bytes(range(16)))


class Sight(NamedTuple):
    """One step of the game."""

    action: str
    """Its name alone, and empty at the start."""
    click: Point | None
    dead: bool
    level: int
    board: bytes
    """The settled frame, a byte per cell."""
    flashes: bytes
    """The clicked cell's colour in each frame, since an animation may show what the settled board hides."""


class Observation(NamedTuple):
    sights: tuple[Sight, ...]
    offered: tuple[str, ...]


@lru_cache(maxsize=REMEMBERED)
def read_observation(text: str) -> Observation | None:
    """The steps and legal actions in a user entry, or None if it shows no board."""
    steps = list(_STEP.finditer(text))
    ends = [step.start() for step in steps[1:]] + [len(text)]
    sights = [sight for step, end in zip(steps, ends, strict=False) if (sight := _read_step(step, end))]
    if not sights:
        return None
    offer = _OFFER.search(text, steps[-1].end())
    return Observation(tuple(sights), tuple(_ACTION.findall(offer[1])) if offer else ())


def _read_step(step: re.Match[str], end: int) -> Sight | None:
    frames = [_read_frame(rows) for rows in _FRAME.findall(step.string, step.end(), end)]
    if not frames or any(len(frame) != SIDE * SIDE for frame in frames):
        return None
    click = (int(step["x"]) % SIDE, int(step["y"]) % SIDE) if step["x"] else None
    flashes = bytes(frame[click[1] * SIDE + click[0]] for frame in frames) if click else b""
    action = CLICK if click else step["action"] or ""
    return Sight(action, click, step["state"] == "GAME_OVER", int(step["level"]), frames[-1], flashes)


def _read_frame(rows: str) -> bytes:
    if "[" not in rows:
        return rows.encode().translate(_FROM_HEX, b"\n")
    characters = np.frombuffer(rows.encode(), np.uint8) - ord("0")
    digit = characters < 10
    units = np.flatnonzero(digit[:-1] & ~digit[1:])
    return ((characters[units] + 10 * digit[units - 1]) % 16).astype(np.uint8).tobytes()
