"""Frames: choosing which to show, storing them and writing them as text."""

import base64
import hashlib
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache

from ablate.tasks.protocol import FrameFormat

SIDE = 64
CELLS = SIDE * SIDE
COLOURS = 16
UNCHANGED = "unchanged"

Frame = bytes
"""One colour per byte, row by row: the cell at (x, y) is `frame[y * SIDE + x]`."""

_ROWS = struct.Struct(f"{SIDE}s" * SIDE)
_HEX_DIGITS = bytes.maketrans(bytes(range(COLOURS)), b"0123456789abcdef")


def sample[T](frames: Sequence[T], limit: int) -> list[T]:
    """At most `limit` evenly spaced frames, ending with the settled one."""
    if len(frames) <= limit:
        return list(frames)
    if limit == 1:
        return [frames[-1]]
    return [frames[round(i * (len(frames) - 1) / (limit - 1))] for i in range(limit)]


def fingerprint(frame: Frame) -> str:
    return hashlib.sha256(frame).hexdigest()[:12]


def pack(frames: Sequence[Frame]) -> str:
    # Four frames back is far enough to look, and zlib's default tables take longer to clear than to use.
    packer = zlib.compressobj(wbits=14, memLevel=5)
    return base64.b64encode(packer.compress(b"".join(frames)) + packer.flush()).decode()


def unpack(packed: str) -> list[Frame]:
    cells = _cells(packed)
    return [cells[start : start + CELLS] for start in range(0, len(cells), CELLS)]


@lru_cache(maxsize=4)  # A step is shown, shown again after a cut, and logged.
def _cells(packed: str) -> bytes:
    return zlib.decompress(base64.b64decode(packed))


@lru_cache(maxsize=32)  # A cut shows the observation again.
def frame_text(frame: Frame, style: FrameFormat, before: Frame | None = None) -> str:
    """`before` is the frame shown just before this one, if the reader still has it."""
    if style == "official":
        return "\n".join(map(_integer_list, _ROWS.unpack(frame)))
    rows = _hex_rows(frame)
    full = "\n".join(rows)
    if style == "hex" or before is None:
        return full
    changed = [
        f"{y}: {row}" for y, (row, old) in enumerate(zip(rows, _hex_rows(before), strict=True)) if row != old
    ]
    return min(full, "\n".join(changed) or UNCHANGED, key=len)


def _hex_rows(frame: Frame) -> list[str]:
    return list(map(bytes.decode, _ROWS.unpack(frame.translate(_HEX_DIGITS))))


@lru_cache(maxsize=8192)  # Most rows recur from one frame to the next.
def _integer_list(row: bytes) -> str:
    return f"  {list(row)}"
