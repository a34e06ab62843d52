"""Effects from anyone's table of per-game results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ablate.analysis import Analysis, analyse
from ablate.analysis.design import REFERENCE_ARMS
from ablate.analysis.sample import BEST_SCORE, SCORE, UNSCORED_ENDINGS, Block
from ablate.analysis.sentences import count, listing
from ablate.errors import UsageError
from ablate.runner.manifest import block_order
from ablate.tabular.numbers import read_numbers
from ablate.tabular.reader import Table, read_table

_GAME_TITLES = "(game|env|environment|task)(s|id|name)?"
_OUR_COLUMNS = ("seed", "ending", "simulated", "baseline_source")
_SUMMARY_ROW = re.compile(r"\W*((grand|sub) ?)?(mean|average|avg|median|total|sum|overall|all)( games)?\W*")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": None}


class Comparison(NamedTuple):
    analysis: Analysis
    simulated: bool | None
    """None when the table does not say."""

    @property
    def effects(self) -> pd.DataFrame:
        """In the columns of effects.csv."""
        return self.analysis.effects.assign(simulated=self.simulated)


def compare_table(path: Path, factors: Sequence[str], metric: str = SCORE) -> Comparison:
    metric = SCORE if metric.lower() == SCORE else metric
    names = ["game", *factors, metric]
    if "simulated" in map(str.lower, names):
        raise UsageError("Simulated and real models are not comparable. Choose another factor or metric.")
    if not factors or len({name.lower() for name in names}) < len(names):
        raise UsageError(
            "Name each factor's column once, as in --factors a,b. The game and metric are not factors."
        )
    table = read_table(path, dict.fromkeys(names, "") | {"game": _GAME_TITLES}, _OUR_COLUMNS)
    table, skipped = _without_remarks(table, factors, metric)
    episodes = pd.DataFrame({name: _labels(table, name) for name in ("game", *factors)})
    # A score summed from floats can pass 100 in its last digit.
    limits = (0, BEST_SCORE + 1e-9) if metric == SCORE else (-inf, inf)
    episodes[metric] = read_numbers(table, metric, limits)
    for name in (name for name in _OUR_COLUMNS if name in table.columns and name not in episodes):
        episodes[name] = _flags(table) if name == "simulated" else [c.lower() for c in table.columns[name]]
    arms = {factor: episodes[factor].unique().tolist() for factor in factors}
    if constant := [factor for factor, found in arms.items() if len(found) == 1]:
        raise UsageError(
            f"{path} has only one value of '{constant[0]}', so it is not a factor. Leave it out."
        )
    analysis = analyse(episodes, arms, [metric], _schedule(episodes))
    notes = (
        [f"These rows are totals or remarks, and are left out: lines {listing(skipped)}."] if skipped else []
    )
    notes += _doubts(episodes, factors, metric)
    if absent := sorted(set(episodes["game"]) - set(analysis.per_game.index)):
        notes.append(f"These games lack a result that counts in some cell: {listing(absent)}.")
    flags = episodes["simulated"].dropna() if "simulated" in episodes else ()
    simulated = any(flags) if len(flags) else None
    return Comparison(replace(analysis, warnings=(*notes, *analysis.warnings)), simulated)


def _without_remarks(table: Table, factors: Sequence[str], metric: str) -> tuple[Table, list[str]]:
    """A row of means would count as one more game, and narrow every interval."""
    columns = table.columns
    totals = {game for game in set(columns["game"]) if _SUMMARY_ROW.fullmatch(game.lower())}
    rows = zip(*(columns[name] for name in ("game", *factors, metric)), strict=True)
    dropped = {
        index
        for index, row in enumerate(rows)
        if row[0] in totals or len(row) - row.count("") < 2 or (not row[0] and _is_total(row))
    }
    if len(dropped) == len(table.lines):
        raise UsageError(f"{table.path} has no results under its header. Give a row for each game and arm.")

    def kept[Cell](cells: list[Cell]) -> list[Cell]:
        return [cell for index, cell in enumerate(cells) if index not in dropped] if dropped else cells

    rest = replace(table, lines=kept(table.lines), columns={name: kept(c) for name, c in columns.items()})
    return rest, [str(table.lines[index]) for index in sorted(dropped)]


def _is_total(row: Sequence[str]) -> bool:
    return any(_SUMMARY_ROW.fullmatch(cell.lower()) for cell in row)


def _labels(table: Table, column: str) -> list[str]:
    """Spellings that differ only in case are one label."""
    cells = table.columns[column]
    if "" in cells:
        raise table.error(
            cells.index(""), f"{column} is empty. Fill it in on every row, with no merged cells."
        )
    spellings = {arm: arm for arm in REFERENCE_ARMS}
    return [spellings.setdefault(cell.casefold(), cell) for cell in cells]


def _flags(table: Table) -> list[bool | None]:
    cells = [cell.lower() for cell in table.columns["simulated"]]
    if stray := next((cell for cell in cells if cell not in _TRUTH), None):
        raise table.error(cells.index(stray), f"simulated is {stray[:40]!r}. Write true or false.")
    return [_TRUTH[cell] for cell in cells]


def _schedule(episodes: pd.DataFrame) -> list[Block] | None:
    """For our own episodes.csv, the blocks that its run counted: those before the first unfinished one."""
    if not set(_OUR_COLUMNS) <= set(episodes) or not episodes["seed"].astype(str).str.isdecimal().all():
        return None
    blocks = list(zip(episodes["game"], episodes["seed"].astype(int).tolist(), strict=True))
    stopped = episodes["ending"].isin(UNSCORED_ENDINGS)
    unfinished = {block for block, unscored in zip(blocks, stopped, strict=True) if unscored}
    if not unfinished:
        return None
    order = sorted(set(blocks), key=lambda block: block_order(*block))
    return list(takewhile(lambda block: block not in unfinished, order))


def _doubts(episodes: pd.DataFrame, factors: Sequence[str], metric: str) -> Iterator[str]:
    identity = ["game", *factors, *(["seed"] if "seed" in episodes else [])]
    if repeats := int(episodes.duplicated(identity).sum()):
        yield (
            f"{count(repeats, 'row')} had the game and arms of an earlier one. They are averaged as repeats: "
            "if they differ in another setting, add its column to the factors."
        )
    if metric == SCORE and 0 < episodes[metric].max() <= 1:
        yield "No RHAE is above 1. It is read on a scale of 0 to 100, so multiply fractions by 100."
