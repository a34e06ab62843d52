"""Reading the chosen action out of a reply.

The choice is found first and checked afterwards, so a bad choice is never replaced by an earlier mention.
Each mention is judged on a bounded stretch of text around it, which keeps the time linear.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ablate.tasks.arc.actions import CLICK, RESET, action_name, menu
from ablate.tasks.arc.points import read_point
from ablate.tasks.arc.reply_text import plain_text
from ablate.tasks.protocol import NoActionError

_CONTEXT = 120


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


# These read plain text, which has no apostrophes: "I'll" is "Ill".
_NAME = _pattern(
    r"(?m)(?=[afr])\b"  # One quick test rules out most positions.
    r"(?:action[ -]?(?P<number>\d+)\b|reset\b"
    r"|action ?[:=] ?(?P<id>\d+)(?= ?[,(}]| \d|\.?$)"
    r"|^(?:final )?action: (?!reset\b)(?P<unknown>[a-z]{1,20})\.?$)"
)
_SENTENCE_END = _pattern(r"\n|[.!?;](?= |$)")
_BLANK = _pattern(r"[\W\d]*")
_LABEL = _pattern(r"\b(?:action|answer|move|choice|decision|final)(?: is)?\W*$")
_OWN = r"i will|i ?ll|we will|i should|i must|i (?:need|have|choose) to|(?:im|i am) going to|lets|let me"
_ADVERBS = r"(?: (?:just|now|do|a|to))*\W*$"
_OWN_INTENT = _pattern(rf"\b(?:{_OWN}){_ADVERBS}")
_INTENT = _pattern(
    rf"\b(?:{_OWN}|(?:time|best|better) to|choose|pick|select|use|try|play|press|go with|so|actually|instead)"
    + _ADVERBS
)
_PAST = _pattern(r"\b(?:was|were|been|got|gets|after|before|since|the|forced|last) $")
_NEGATION = _pattern(
    r"\b(?:not|never|dont|wont|cant|cannot|avoid|avoiding|instead of|rather than|no need (?:to|for))"
    r"(?: (?:to|use|using|try|play|press|choose|repeat|do|a))* $"
)
_HEDGE = _pattern(r"\b(?:if|unless|otherwise|may|might|could|would|later|next turn|afterwards)\b")
_NOTES = _pattern(r"(?m)^\W{0,8}notes?\b(?: [\w ]{0,40})?(?::|$)")
_POINT = r"(?:[\d ,=()\[\]]|\b[xy]\b)*"
_ASIDE = _pattern(rf"{_POINT}(?:\((?!or |maybe )[^()]*|[,-]? ?\b(?:because|since)\b.*)")
_LIST = _pattern(rf"{_POINT}(?:[/|+&>→-]|or|and|then|maybe|perhaps|followed by|[ ,(])*")
_REMARK = _pattern(rf"{_POINT}(?:$|[^\w ]|because\b|since\b)")


@dataclass(frozen=True)
class Mention:
    name: str
    word: str
    start: int
    end: int
    before: str
    """Its sentence, up to the name."""
    after: str
    """The rest of its sentence."""

    @property
    def alone(self) -> bool:
        """It makes up its sentence, but for a label, coordinates or a remark."""
        opens = _BLANK.fullmatch(self.before) or _LABEL.search(self.before)
        return bool(opens and _REMARK.match(self.after))

    @property
    def stated(self) -> bool:
        return self.alone or (bool(_INTENT.search(self.before)) and not self.hedged)

    @property
    def hedged(self) -> bool:
        return bool(_HEDGE.search(self.before)) and not self.alone

    @property
    def last_word(self) -> bool:
        """Unlike a note such as "ACTION1: up", it is a choice with nothing after it."""
        return self.stated and bool(re.fullmatch(_POINT, self.after))

    @property
    def everyday(self) -> bool:
        """It may be ordinary English: "the timer was reset", "on action 12"."""
        if self.word.lower() == "reset" and self.word != RESET:
            return not (self.last_word or (self.stated and _OWN_INTENT.search(self.before)))
        return (self.name == RESET or " " in self.word) and not self.stated


def read_action(reply: str, offered: Sequence[str]) -> str:
    """The action that the reply settles on, in canonical spelling. Raises NoActionError."""
    try:
        text = plain_text(reply)
        choice, listed = final_choice(text)
        if listed:
            raise NoActionError("Your reply ended with more than one action.")
        if choice.name not in offered:
            raise NoActionError(f"{choice.name} is not available now.")
        if choice.name != CLICK:
            return choice.name
        x, y = read_point(choice.before, text[choice.end : choice.end + _CONTEXT])
    except NoActionError as error:
        raise NoActionError(f"{error} End your reply with exactly one of: {menu(offered)}") from None
    return f"{CLICK} {x} {y}"


def final_choice(text: str) -> tuple[Mention, bool]:
    """The mention that plain text settles on, and whether it ends a list of different actions."""
    choice: Mention | None = None
    listed = False
    for mention in _mentions(text):
        gap = text[choice.end : mention.start] if choice and mention.start - choice.end < _CONTEXT else ""
        if _NEGATION.search(mention.before):
            if choice and choice.name == mention.name != CLICK and not choice.alone:
                choice = None
        elif choice and gap and choice.stated and _ASIDE.fullmatch(gap):
            continue
        elif choice and gap and _LIST.fullmatch(gap):
            listed = listed or mention.name != choice.name or choice.name == CLICK
            choice = mention
        elif _overrides(mention, choice, text):
            choice, listed = mention, False
    if choice is None:
        raise NoActionError("Your reply chose no action.")
    return choice, listed


def _overrides(mention: Mention, choice: Mention | None, text: str) -> bool:
    """The later mention wins, unless it only talks about an action after one has been stated."""
    doubtful = mention.word != RESET or mention.hedged or _PAST.search(mention.before)
    if mention.name == RESET and mention.everyday and doubtful:
        return False
    if choice is None or not choice.stated:
        return True
    if mention.hedged or mention.everyday:
        return False
    in_notes = choice.alone and _NOTES.search(text, choice.end, choice.end + _CONTEXT)
    return not (in_notes and in_notes.start() < mention.start) or (mention.alone and mention.last_word)


def _mentions(text: str) -> Iterator[Mention]:
    for match in _NAME.finditer(text):
        start, end = match.span()
        number = match["number"] or match["id"] or "0"
        yield Mention(
            name="That action" if match["unknown"] else action_name(int(number[:9])),
            word=match[0],
            start=start,
            end=end,
            before=_SENTENCE_END.split(text[max(0, start - _CONTEXT) : start])[-1],
            after=_SENTENCE_END.split(text[end : end + _CONTEXT], maxsplit=1)[0],
        )
