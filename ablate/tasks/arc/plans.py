"""Reading a plan of several actions: the list around the action that a reply settles on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise, repeat

from ablate.tasks.arc.actions import CLICK, RESET, action_name, menu
from ablate.tasks.arc.parsing import final_choice
from ablate.tasks.arc.points import read_point
from ablate.tasks.arc.reply_text import UNKNOWN, plain_text
from ablate.tasks.protocol import NoActionError

_NAMES = (*map(action_name, range(1, 8)), RESET)
_NAME = rf"\b(?:action[ -]?(?P<number>\d{{1,9}})|(?P<reset>reset)|{UNKNOWN})\b"
_MARKER = r"(?:step )?\d++[.):](?!\d)"
# What may follow a name: coordinates, a count, or a remark in brackets.
_DETAIL_WORDS = "at|on|with|x|y|col|column|row|times|twice"
_SPACER = rf"(?! {_MARKER} (?:action|reset))[ ,:=\[\]@\u00d7]"
_DETAIL = rf"(?:\([^()]{{0,80}}\)|{_SPACER}|-?\d++(?:\.\d++)?+|[xy](?=\d)|(?:{_DETAIL_WORDS})\b)"
_ITEM = re.compile(rf"{_NAME}(?P<detail>{_DETAIL}{{0,40}}+)", re.IGNORECASE)
_JOIN = re.compile(rf"(?:[ ,;|>→+-]|and|then|finally|followed by|action:|{_MARKER})*+", re.IGNORECASE)
_DOUBT = re.compile(r"\W*+(?:or|maybe|perhaps)\W*+|/ ?|[a-z]{1,20}, ", re.IGNORECASE)
_COUNT = re.compile(r"[x\u00d7] ?(\d{1,9})|(\d{1,9}) ?(?:times|x\b)|twice", re.IGNORECASE)
_CLICK_COUNT = re.compile(r"[x\u00d7](\d{1,9})\)?$|(\d{1,9}) times|twice", re.IGNORECASE)
_COUNT_FIRST = re.compile(r"(?<![^\n ,])(?<!\d )(\d{1,9}) ?[x\u00d7] (action ?[1-57])\b", re.IGNORECASE)
_STARRED_COUNT = re.compile(r"(?<=\d) ?\* ?(?=\d)")
_STARRED_BULLET = re.compile(r"(?m)^ {0,8}\* ")
_NUMBERED = re.compile(r"(?:step )?(\d{1,9})[.):] ", re.IGNORECASE)
_BULLETED = re.compile(r"[-•+] (?:action: )?(?=action|reset)", re.IGNORECASE)
_OPENING = re.compile(r"[\W]*+(?:action: )?", re.IGNORECASE)

Run = list[re.Match[str]]
"""Actions that follow one another on a line."""


def read_plan(reply: str, offered: Sequence[str], limit: int) -> list[str]:
    """At most `limit` canonical actions, of which the first is on offer. Raises NoActionError."""
    try:
        # An asterisk would be taken for emphasis, and removed.
        reply = _STARRED_COUNT.sub(" x", _STARRED_BULLET.sub("- ", reply))
        text = _COUNT_FIRST.sub(r"\2 x\1", plain_text(reply, as_plan=True))
        items = _closing_list(text.split("\n"))
        plan = list(islice((action for item in items for action in _actions(item)), limit))
        if not plan:
            raise NoActionError("Your reply chose no action.")
        if (first := plan[0].split()[0]) not in offered:
            raise NoActionError(f"{first} is not available now.")
    except NoActionError as error:
        raise NoActionError(
            f"{error} Give up to {limit} actions, with commas between, from: {menu(offered)}"
        ) from None
    return plan


def _chosen_run(lines: list[str]) -> tuple[int, Run]:
    """The run that a reply settles on, and its line. Each is judged as its first action alone would be."""
    text = "\n".join(map(_first_actions, lines))
    choice, _ = final_choice(text)
    at = text.count("\n", 0, choice.start)
    earlier = len(_ITEM.findall(text[: choice.start].rpartition("\n")[2]))
    runs = list(_runs(lines[at]))
    if any(_DOUBT.fullmatch(lines[at], one[-1].end(), other[0].start()) for one, other in pairwise(runs)):
        raise NoActionError("Your plan is not one plain list of actions.")
    return at, runs[earlier] if earlier < len(runs) else []


def _first_actions(line: str) -> str:
    for run in reversed(list(_runs(line))):
        line = line[: run[0].end()] + line[run[-1].end() :]
    return line


def _closing_list(lines: list[str]) -> Run:
    at, run = _chosen_run(lines)
    kind = _kind(lines[at])
    if not run or not kind:
        return run
    first = last = at
    while first and _continues(lines[first - 1], lines[first], kind):
        first -= 1
    while last + 1 < len(lines) and _continues(lines[last], lines[last + 1], kind):
        last += 1
    if first == last:
        return run
    runs = [next(_runs(line), []) for line in lines[first : last + 1]]
    # Numbered thoughts may lead up to numbered actions, but a gap among the actions would shift the rest.
    while not runs[0]:
        del runs[0]
    if not all(runs):
        raise NoActionError("A step of your plan names no action.")
    return [item for run in runs for item in run]


def _kind(line: str) -> str | None:
    """The kind of list that a line could be part of."""
    if _NUMBERED.match(line):
        return "numbered"
    if _BULLETED.match(line):
        return "bulleted"
    items = list(_ITEM.finditer(line))
    if (
        not items
        or not _OPENING.fullmatch(line, 0, items[0].start())
        or re.search(r"\w", line[items[-1].end() :])
    ):
        return None
    joined = all(_JOIN.fullmatch(line, one.end(), other.start()) for one, other in pairwise(items))
    return "bare" if joined else None


def _continues(upper: str, lower: str, kind: str) -> bool:
    if (above := _NUMBERED.match(upper)) and (below := _NUMBERED.match(lower)):
        return int(above[1]) < int(below[1])
    # A line of several actions is a whole plan, unless the one above it trails off with a comma.
    whole = kind == "bare" and len(_ITEM.findall(lower)) > 1 and not upper.endswith(",")
    return _kind(upper) == _kind(lower) and not whole


def _runs(line: str) -> Iterator[Run]:
    run: Run = []
    for item in _ITEM.finditer(line):
        if run and not _JOIN.fullmatch(line, run[-1].end(), item.start()):
            yield run
            run = []
        run.append(item)
    if run:
        yield run


def _actions(item: re.Match[str]) -> Iterable[str]:
    if not (item["number"] or item["reset"]):
        raise NoActionError("A step of your plan names no action.")
    name = action_name(int(item["number"] or 0))
    if name not in _NAMES:
        raise NoActionError(f"{name} is not available now.")
    detail = item["detail"].rstrip(" ,")
    count = (_CLICK_COUNT if name == CLICK else _COUNT).search(detail)
    if name == CLICK:
        x, y = read_point("", detail[: count.start()] if count else detail)
        name = f"{CLICK} {x} {y}"
    return repeat(name, int(count[1] or count[2] or 2) if count else 1)
