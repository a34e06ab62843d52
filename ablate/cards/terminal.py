"""A card, or the difference between two, in the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ablate.cards import wording
from ablate.cards.card import Card


def print_card(console: Console, card: Card) -> None:
    console.print(Text(f"Memory card: {card.name}", "bold"))
    for line in wording.headlines(card):
        console.print(_plain(line))
    if card.verdicts:
        console.print(_table(["Treatment", "Verdict", "Calls affected", "Why"], wording.verdict_rows(card)))
    console.print(_table(["Field", "Declared", "Observed"], wording.field_rows(card)))
    console.print(_table(["Evidence", "Measured"], wording.figure_rows(card)))


def print_difference(console: Console, first: Card, second: Card) -> None:
    for card in (first, second):
        for line in wording.headlines(card):
            console.print(_plain(f"{card.name}: {line}"))
    for (title, ours), theirs in zip(_sections(first).items(), _sections(second).values(), strict=True):
        rows = [(key, ours.get(key, "unset"), theirs.get(key, "unset")) for key in ours | theirs]
        if differing := [row for row in rows if row[1] != row[2]]:
            console.print(_table([title, first.name, second.name], differing))
        else:
            console.print(f"{title}: no difference.")


def _sections(card: Card) -> dict[str, dict[str, str]]:
    return {
        "Settings": dict(wording.setting_rows(card)),
        "Verdicts": {name: f"{verdict}: {why}" for name, verdict, _, why in wording.verdict_rows(card)},
        "Observed": {title: observed for title, _, observed in wording.field_rows(card)},
        "Evidence": dict(wording.figure_rows(card)),
    }


def _plain(text: str) -> Text:
    """Neither rich's markup nor a terminal's escape codes."""
    return Text("".join(character if character.isprintable() else " " for character in text))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for title in header:
        table.add_column(_plain(title), overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    return table
