"""Reads the boards out of an observation."""

import re
from functools import lru_cache
from typing import NamedTuple

SIDE = 64
RESET = "RESET"
CLICK = "ACTION6"

_STEP = re.compile(
    r"^(?:Start|After (?P<action>RESET|ACTION6 \d\d? \d\d?|ACTION[1-57])[^\n:]*):\n"
    r"State: (?P<state>\w+)\nLevels completed: (?P<level>\d{1,4})\n",
    re.MULTILINE,
)
_FRAME = re.compile(r"^Frame [^\n]*:\n((?:(?:[0-9a-fA-F]{64}| *\[[0-9, ]+\],?)(?:\n|\Z)){64})", re.MULTILINE)
_OFFER = re.compile(r"^Available actions:(.*)", re.MULTILINE)
_ACTION = re.compile(r"ACTION[1-7]|RESET")
_NUMBER = re.compile(r"\d+")
_DIGITS = {str(colour): f"{colour:x}" for colour in range(16)}


class Sight(NamedTuple):
    """One step: the action taken (empty at the start) and the settled board, a byte per cell."""

    action: str
    dead: bool
    level: int
    board: bytes


class Observation(NamedTuple):
    sights: tuple[Sight, ...]
    offered: tuple[str, ...]


@lru_cache(maxsize=2048)
def read_observation(text: str) -> Observation | None:
    """The steps and legal actions in a user entry, or None if it shows no board."""
    steps = list(_STEP.finditer(text))
    ends = [step.start() for step in steps[1:]] + [len(text)]
    sights = []
    for step, end in zip(steps, ends, strict=False):
        frames = _FRAME.findall(text, step.end(), end)
        board = _read_board(frames[-1]) if frames else None
        if board:
            sights.append(
                Sight(step["action"] or "", step["state"] == "GAME_OVER", int(step["level"]), board)
            )
    if not sights:
        return None
    offer = _OFFER.search(text, steps[-1].end())
    return Observation(tuple(sights), tuple(_ACTION.findall(offer[1])) if offer else ())


def _read_board(rows: str) -> bytes | None:
    if "[" in rows:
        rows = "".join([_DIGITS.get(number, "0") for number in _NUMBER.findall(rows)])
    digits = rows.replace("\n", "")
    return bytes.fromhex("0" + "0".join(digits)) if len(digits) == SIDE * SIDE else None
