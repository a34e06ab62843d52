"""Reasoning that a server left in the reply's text, for want of a parser."""

import re

_TAG = r"(?:think|thinking|thought)"
# An unclosed block runs to the end. A template that opens the block itself leaves only the closing tag.
_THOUGHT = re.compile(rf"<{_TAG}>.*?(?:</{_TAG}>|\Z)|\A(?:(?!<{_TAG}>).)*?</{_TAG}>", re.DOTALL)


def split_thoughts(text: str) -> tuple[str, str]:
    """The reasoning with its tags, and the visible text. Text that has no tags comes back untouched."""
    thoughts = "".join(_THOUGHT.findall(text)) if "<th" in text or "</th" in text else ""
    return (thoughts, _THOUGHT.sub("", text).strip()) if thoughts else ("", text)
