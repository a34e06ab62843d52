"""A card as Markdown."""

import re
from collections.abc import Iterable, Sequence

from ablate.cards import wording
from ablate.cards.card import Card

# An underscore inside a word is not emphasis, and is left readable.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])|(?<=:)/|(?<=www)\.|@")


def escape(text: str) -> str:
    """Text that stays text, on one line."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def card_markdown(card: Card) -> str:
    blocks = [
        f"# Memory card: {escape(card.name)}",
        *(f"**{escape(line)}**" for line in wording.headlines(card)),
    ]
    if card.verdicts:
        blocks.append(table(["Treatment", "Verdict", "Calls affected", "Why"], wording.verdict_rows(card)))
    blocks += [
        table(["Field", "Declared", "Observed"], wording.field_rows(card)),
        table(["Evidence", "Measured"], wording.figure_rows(card)),
    ]
    if settings := wording.setting_rows(card):
        blocks.append(table(["Setting", "Value"], settings))
    return "\n\n".join(blocks) + "\n"
