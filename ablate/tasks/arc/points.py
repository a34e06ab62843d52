"""Reading the coordinates of a click."""

import re

from ablate.tasks.arc.actions import CLICK
from ablate.tasks.arc.frames import SIDE
from ablate.tasks.protocol import NoActionError

_NUMBER = r"(?<![\w.])-?\d++(?:\.\d++)?+(?!\w)"
_AXIS = re.compile(r"\b(x|y|col|column|row) ?[=:]? ?(-?\d++(?:\.\d++)?+)(?!\w)", re.IGNORECASE)
_FILLER_WORDS = "at|on|with|to|the|click|cell|position|coordinates|coords|data|x,? ?y"
_FILLER = rf"(?:[\s,:=()\[{{@>→\u2013\u2014-]|\b(?:{_FILLER_WORDS})\b)*?"
_PAIR = re.compile(rf"{_FILLER}({_NUMBER})[ ,;]++({_NUMBER})", re.IGNORECASE)
_AXES = re.compile(rf"{_FILLER}{_AXIS.pattern}(?:[\s,;]|and|-(?= ))*+{_AXIS.pattern}", re.IGNORECASE)
_BRACKETED = re.compile(rf"[(\[] ?({_NUMBER}), ?({_NUMBER}) ?[)\]]")
_ANOTHER = re.compile(r"[ ,;/()\[\]]*+(?:(?:or|and|then) [(\[]?)?(?:[xy] ?[=:] ?)?\d", re.IGNORECASE)


def read_point(before: str, after: str) -> tuple[int, int]:
    """The (x, y) that follows ACTION6 or, failing that, the only one earlier in its sentence."""
    if match := _AXES.match(after) or _PAIR.match(after):
        if _ANOTHER.match(after, match.end()):
            raise NoActionError(f"{CLICK} takes only one x and one y.")
        numbers = _by_axis(match[0]) if match.re is _AXES else list(match.groups())
    elif re.search(r"\d", after.partition("\n")[0]):
        numbers = []
    else:
        numbers = _by_axis(before) or [number for pair in _BRACKETED.findall(before) for number in pair]
    if len(numbers) != 2:
        raise NoActionError(f"{CLICK} needs one x and one y.")
    if not all(number.isdecimal() and int(number) < SIDE for number in numbers):
        raise NoActionError(f"The x and y of {CLICK} must be whole numbers from 0 to {SIDE - 1}.")
    return int(numbers[0]), int(numbers[1])


def _by_axis(text: str) -> list[str]:
    """[x, y] when the text labels each exactly once, in either order."""
    labelled = sorted((axis.lower() in ("y", "row"), number) for axis, number in _AXIS.findall(text))
    return [number for _, number in labelled] if [is_y for is_y, _ in labelled] == [False, True] else []
