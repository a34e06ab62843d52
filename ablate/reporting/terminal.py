"""The results that end a run, for a terminal or a pipe."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import isnan

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ablate.analysis import Analysis
from ablate.analysis.sentences import Row, metric_name, number
from ablate.cards.wording import SIMULATED, plural
from ablate.reporting.wording import (
    decision,
    estimate,
    few_games_note,
    few_games_note_with_p,
    interval,
    printable,
    probability,
    ratio,
    ratio_columns,
)

RATIOS = {"output_tokens": "output tokens", "usd": "dollars"}
UNCONFIRMED = "!"
LABEL_WIDTH = 26


def print_analysis(console: Console, analysis: Analysis, caveats: Sequence[str] = ()) -> None:
    """Print cells, effects, ratios, findings and warnings, with `caveats` among the last."""
    mark = " (simulated)" if analysis.simulated else ""
    for title, body in _sections(analysis):
        console.print(Group(Text(), _text(title + mark, "bold"), body))
    warnings = [*analysis.warnings, *caveats]
    if analysis.simulated:
        warnings.append(SIMULATED)
    if warnings:
        console.print(Group(Text(), _text("Warnings", "bold yellow"), _bullets(warnings)))


def _sections(analysis: Analysis) -> Iterator[tuple[str, RenderableType]]:
    metric = metric_name(analysis.metric)
    size = f"{plural(len(analysis.per_game), 'game')}, {plural(analysis.counted, 'episode')}"
    yield f"Mean {metric} with 95% intervals: {size}", _cells(analysis)
    effects = analysis.rows(analysis.effects)
    if not effects or not analysis.counted:
        return
    yield f"Effects on {metric}", _effects(analysis, effects)
    if analysis.counted < analysis.planned and analysis.bounds["lowest"].notna().any():
        yield "Where each estimate could end up once every episode counts", _bounds(analysis)
    if ratios := _ratios(analysis):
        yield "Cost ratios with 95% intervals", ratios
    yield "Findings", _bullets(analysis.findings)


def _cells(analysis: Analysis) -> Table:
    shown, doubts = {}, analysis.doubts
    for row in analysis.rows(analysis.cells):
        mean = estimate(row, "mean")
        shown[row["arms"]] = mean + (f" ({doubts[row['arms']]})" if row["arms"] in doubts else "")
    factors = list(analysis.factors.items())
    # More than three columns of intervals do not fit in 80 characters.
    if len(factors) == 2 and len(factors[1][1]) <= 3:
        (down, down_arms), (across, across_arms) = factors
        return _table(
            [down, *(f"{across}={arm}" for arm in across_arms)],
            ([arm, *(shown[arm, other] for other in across_arms)] for arm in down_arms),
        )
    headers = [*analysis.factors, metric_name(analysis.metric)]
    return _table(headers, ([*arms, mean] for arms, mean in shown.items()), labels=len(factors))


def _effects(analysis: Analysis, effects: Sequence[Row]) -> Group:
    rows = [
        [
            _label(analysis, row["effect"]),
            "none" if isnan(row["estimate"]) else number(row["estimate"], "+"),
            interval(row, "+"),
            probability(row),
            decision(row),
        ]
        for row in effects
    ]
    notes = few_games_note_with_p(effects)
    if analysis.doubts:
        notes.append(f"{UNCONFIRMED} Rests on a cell whose memory card is not confirmed.")
    return _noted(_table(["effect", "estimate", "95% interval", "p (Holm)", "result"], rows), notes)


def _bounds(analysis: Analysis) -> Table:
    rows = (
        [_label(analysis, row["effect"]), number(row["lowest"], "+"), number(row["highest"], "+")]
        for row in analysis.bounds.dropna().to_dict("records")
    )
    return _table(["effect", "lowest", "highest"], rows)


def _ratios(analysis: Analysis) -> Group | None:
    columns = ratio_columns(analysis, RATIOS)
    if not columns:
        return None
    rows = (
        [_label(analysis, found[0]["effect"]), *map(ratio, found)]
        for found in zip(*columns.values(), strict=True)
    )
    return _noted(_table(["over the reference", *columns], rows), few_games_note(chain(*columns.values())))


def _noted(table: Table, notes: Iterable[str]) -> Group:
    return Group(table, *(_text(note, "dim") for note in notes))


def _label(analysis: Analysis, effect: str) -> str:
    # A space lets a long interaction wrap between its factors.
    label = effect.replace(":", ": ") if len(effect) > LABEL_WIDTH else effect
    return (
        f"{label} {UNCONFIRMED}"
        if any(arms in analysis.doubts for arms in analysis.rests_on[effect])
        else label
    )


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> Table:
    """The first `labels` columns hold names, which fold rather than lose characters."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(_text(header), justify="left" if index < labels else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    return table


def _bullets(sentences: Iterable[str]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for sentence in sentences:
        grid.add_row("-", _text(sentence))
    return grid


def _text(text: str, style: str = "") -> Text:
    """Names are user text: neither rich markup nor a terminal's control codes take effect."""
    return Text(printable(text), style)
