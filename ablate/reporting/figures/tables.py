"""What each table holds."""

from collections import Counter
from collections.abc import Sequence
from math import isnan

from ablate.analysis.memory import MEASURES
from ablate.analysis.sentences import Row, listing, number
from ablate.reporting.figures.study import Study
from ablate.reporting.figures.table import Table
from ablate.reporting.lineage.episode import groups_by_caveat, totals_by_group
from ablate.reporting.lineage.terminal import SECTIONS
from ablate.reporting.wording import (
    MEANS,
    decision,
    estimate,
    few_games_note,
    few_games_note_with_p,
    probability,
    ratio,
    ratio_columns,
)

_COSTS = {"output_tokens": "Output tokens", "input_tokens": "Input tokens", "usd": "Dollars"}


def grid(study: Study) -> Table | None:
    """The 2x2 and its kin: the last factor across, the others down."""
    factors, means = study.analysis.factors, study.means()
    if len(factors) < 2 or len(list(factors.values())[-1]) > 3:
        return None
    *down, across = factors
    rows: dict[tuple[str, ...], list[str]] = {}
    for arms in study.cells:
        rows.setdefault(arms[:-1], list(arms[:-1])).append(estimate(means[arms], "mean") + study.mark(arms))
    header = [*down, *(f"{across}={arm}" for arm in factors[across])]
    return Table(f"{study.metric} by cell", header, list(rows.values()), [MEANS], len(down))


def cells(study: Study) -> Table:
    scores, tokens, dollars = map(study.means, (None, "output_tokens", "usd"))
    rows = [
        [
            study.cell_label(arms),
            study.verdict(arms),
            estimate(scores[arms], "mean"),
            "unknown" if isnan(tokens[arms]["mean"]) else f"{tokens[arms]['mean']:,.0f}",
            "unknown" if isnan(dollars[arms]["mean"]) else number(dollars[arms]["mean"]),
        ]
        for arms in study.cells
    ]
    header = ["Cell", "Memory card", study.metric, "Output tokens", "Dollars"]
    return Table("Score and cost by cell", header, rows, [f"{MEANS} Costs are per episode."], 2)


def effects(study: Study) -> Table | None:
    return _effects(study, f"Effects on {study.metric}", study.analysis.rows(study.analysis.effects))


def simple_effects(study: Study) -> Table | None:
    title = f"Effects on {study.metric} with the other factors held fixed"
    return _effects(study, title, study.analysis.rows(study.analysis.simple_effects))


def _effects(study: Study, title: str, found: Sequence[Row]) -> Table | None:
    if not found or not study.analysis.counted:
        return None
    rows = [
        [
            study.effect_label(row["effect"]),
            estimate(row, "estimate", "+"),
            probability(row),
            decision(row),
        ]
        for row in found
    ]
    notes = [
        f"Paired differences with 95% t intervals over games: {study.comparisons('minus')}. "
        "p has Holm's correction.",
        *few_games_note_with_p(found),
    ]
    return Table(title, ["Effect", "Estimate", "p", "Result"], rows, notes)


def ratios(study: Study) -> Table | None:
    columns = ratio_columns(study.analysis, _COSTS)
    if not columns:
        return None
    rows = [
        [study.effect_label(found[0]["effect"]), *map(ratio, found)]
        for found in zip(*columns.values(), strict=True)
    ]
    notes = [
        f"Paired ratios with 95% intervals over games: {study.comparisons('over')}.",
        *few_games_note(row for found in columns.values() for row in found),
    ]
    return Table("Cost ratios", ["Comparison", *columns], rows, notes)


def endings(study: Study) -> Table:
    episodes = study.episodes
    counts = Counter(zip(episodes["cell"], episodes["ending"], strict=True))
    unscored = set(episodes["ending"][episodes[study.analysis.metric].isna()])
    kinds = sorted(set(episodes["ending"]), key=lambda kind: (kind in unscored, kind != "won", kind))
    rows = [
        [study.cell_label(arms), *(f"{counts[label, kind]:,}" for kind in kinds)]
        for arms, label in study.labels.items()
    ]
    header = ["Cell", *(f"{kind} (unscored)" if kind in unscored else kind for kind in kinds)]
    note = "Unscored episodes are not zeros." if unscored else "Every episode is scored."
    return Table("How episodes ended", header, rows, [note])


def bounds(study: Study) -> Table | None:
    analysis = study.analysis
    now = {row["effect"]: row["estimate"] for row in analysis.rows(analysis.effects)}
    rows = [
        [study.effect_label(effect), *("none" if isnan(n) else number(n, "+") for n in (now[effect], *ends))]
        for effect, *ends in analysis.bounds.dropna().itertuples(index=False)
    ]
    if analysis.counted == analysis.planned or not rows:
        return None
    title = "Where each estimate could end up once every episode counts"
    note = "The worst and best case for the unfinished episodes. These are limits, not intervals."
    return Table(title, ["Effect", "Now", "Lowest", "Highest"], rows, [note])


def memory(study: Study) -> Table | None:
    cells = {
        study.cell_label(arms): measures
        for arms, label in study.labels.items()
        if (measures := study.memory.get(label)) and measures["records"] is not None
    }
    rows = [
        [title, *("" if each[name] is None else f"{each[name]:.2f}" for each in cells.values())]
        for name, title in MEASURES.items()
        if any(each[name] is not None for each in cells.values())
    ]
    note = (
        "Means over games, of the scored episodes in which a measure is defined. An empty entry does not "
        "apply or had no ground, and is not a zero. F1 is over changed cells, on transitions that came after "
        "the rule was written."
    )
    return Table("What the memory held and used", ["Measure", *cells], rows, [note]) if rows else None


def lineage(study: Study) -> Table | None:
    if not study.lineage:
        return None
    totals = totals_by_group(study.lineage)
    rows = [
        [label.replace("  ", "\N{MIDDLE DOT} "), *(f"{total[name]:,}" for total in totals.values())]
        for section in SECTIONS
        for label, name, _ in section
        if any(total[name] for total in totals.values())
    ]
    names = {label: study.cell_label(arms) for arms, label in study.labels.items()}
    notes = ["Sums over episodes. Counts that are zero in every cell are left out."]
    notes += [f"{listing(groups)}: {caveat}" for caveat, groups in groups_by_caveat(study.lineage).items()]
    return Table(
        "What scripts and notes carried across levels",
        ["Count", *map(names.__getitem__, totals)],
        rows,
        notes,
    )
