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

ACTION = r"(?P<action>RESET|ACTION[1-57]|ACTION6 (?P<x>[0-9]{1,2}) (?P<y>[0-9]{1,2}))"
_STEP = re.compile(
    rf"(?:Start|After {ACTION})[^\n:]*:\nState: (?P<state>\w+)\nLevels completed: (?P<level>[0-9]{{1,4}})\n"
)
_FRAME = re.compile(
    r"Frame [^\n]*:\n(?:((?:(?:[0-9a-f]{64}| *\[[0-9, ]+\])(?:\n|\Z)){64})"
    r"|((?:[1-6]?[0-9]: [0-9a-f]{64}(?:\n|\Z))+|unchanged))"
)
_CHANGED_ROW = re.compile(r"([0-9]+): (\w+)")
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
    follows: bool = True
    """No board is missing between the one before and this."""


class Observation(NamedTuple):
    sights: tuple[Sight, ...]
    offered: tuple[str, ...]
    died_unseen: bool = False
    """A step whose board was left out ended the game."""


def read_observation(text: str, before: bytes | None = None) -> Observation | None:
    """The steps and legal actions in a user entry, or None if it shows no board.

    `before` is the board shown last, which a frame of changed rows needs.
    """
    return _read_observation(text, before if _has_changes(text) else None)


def offer_in(text: str) -> tuple[str, ...]:
    offer = _OFFER.search(text)
    return tuple(_ACTION.findall(offer[1])) if offer else ()


def sight_of(step: re.Match[str], board: bytes, flashes: bytes, follows: bool) -> Sight:
    click = _click(step)
    dead = step.groupdict().get("state") == "GAME_OVER"
    return Sight(
        CLICK if click else step["action"] or "", click, dead, int(step["level"]), board, flashes, follows
    )


def _click(step: re.Match[str]) -> Point | None:
    return (int(step["x"]) % SIDE, int(step["y"]) % SIDE) if step["x"] else None


@lru_cache(maxsize=REMEMBERED)
def _has_changes(text: str) -> bool:
    return bool(re.search(r":\n(?:[0-9]+: |unchanged)", text))


@lru_cache(maxsize=REMEMBERED)
def _read_observation(text: str, before: bytes | None) -> Observation | None:
    steps = list(_STEP.finditer(text))
    ends = [step.start() for step in steps[1:]] + [len(text)]
    sights: list[Sight] = []
    follows, died_unseen = True, False
    for step, end in zip(steps, ends, strict=False):
        if frames := _read_frames(_FRAME.findall(text, step.end(), end), before):
            click, before = _click(step), frames[-1]
            flashes = bytes(frame[click[1] * SIDE + click[0]] for frame in frames) if click else b""
            sights.append(sight_of(step, before, flashes, follows))
        follows = bool(frames)
        died_unseen |= not frames and step["state"] == "GAME_OVER"
    return Observation(tuple(sights), offer_in(text[steps[-1].end() :]), died_unseen) if sights else None


def _read_frames(texts: list[tuple[str, str]], before: bytes | None) -> list[bytes]:
    """Those that can be read. Changed rows cannot, when the frame before them is out of view."""
    frames = []
    for rows, changes in texts:
        before = _read_frame(rows) if rows else before and _with_rows(before, changes)
        if before and len(before) != SIDE * SIDE:
            return []
        if before:
            frames.append(before)
    return frames


def _with_rows(frame: bytes, changes: str) -> bytes:
    cells = bytearray(frame)
    for y, row in _CHANGED_ROW.findall(changes):
        cells[int(y) * SIDE : (int(y) + 1) * SIDE] = _read_frame(row)
    return bytes(cells)


def _read_frame(rows: str) -> bytes:
    if "[" not in rows:
        return rows.encode().translate(_FROM_HEX, b"\n")
    characters = np.frombuffer(rows.encode(), np.uint8) - ord("0")
    digit = characters < 10
    units = np.flatnonzero(digit[:-1] & ~digit[1:])
    return ((characters[units] + 10 * digit[units - 1]) % 16).astype(np.uint8).tobytes()
