"""Reasoning that a server left in the reply's text, for want of a parser."""

import re

_PAIRS = (
    *((f"<{name}>", f"</{name}>") for name in ("think", "thinking", "thought", "reasoning", "seed:think")),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis", "<|end|>"),
)
_OPENING = "|".join(re.escape(opening) for opening, _ in _PAIRS)
_CLOSING = "|".join(re.escape(closing) for _, closing in _PAIRS[:-1])
ANY_TAG = re.compile(f"{_OPENING}|{_CLOSING}")
# An unclosed block runs to the end. A template that opens the block itself leaves only the closing tag.
_BLOCKS = "|".join(rf"{re.escape(opening)}.*?(?:{re.escape(closing)}|\Z)" for opening, closing in _PAIRS)
_THOUGHT = re.compile(rf"{_BLOCKS}|\A(?:(?!{_OPENING}).)*?(?:{_CLOSING})", re.DOTALL)


def split_thoughts(text: str) -> tuple[str, str]:
    """The reasoning with its tags, and the visible text. Text that has no tags comes back untouched."""
    if not ANY_TAG.search(text):
        return "", text
    return "".join(_THOUGHT.findall(text)), _THOUGHT.sub("", text).strip()
