"""What an earlier experiment's journals say about a model's habits and the variance of its scores."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ablate.analysis.design import Design
from ablate.analysis.power import comparisons, pilot_noise, pilot_spread
from ablate.cards.traffic import MainLine, tokens_of
from ablate.config.specs import Settings
from ablate.episode.journal import read_journal
from ablate.episode.records import Call, End, Ending
from ablate.errors import UsageError
from ablate.planning.assumptions import NOISE, SPREAD
from ablate.runner.manifest import Slot, load_manifest
from ablate.tasks.protocol import Step

_MODEL_KEYS = ("model.name", "model.host", "model.effort")
_RATIOS = {
    "reasoning_tokens": "acting_calls",
    "reply_tokens": "acting_calls",
    "summary_tokens": "summaries",
    "aside_tokens": "asides",
    "tool_calls": "turns",
    "tool_tokens": "tool_calls",
    "recall_tokens": "turns",
    "memory_calls": "turns",
    "memory_tokens": "memory_calls",
    "plan_length": "turns",
    "token_ratio": "counted_tokens",
    "seconds": "calls",
}
"""Each figure is the sum of that name over this one."""
_DEPENDS_ON = {
    "token_ratio": ("model.name", "model.encoding", "frames"),
    "plan_length": ("actions_per_turn",),
    **dict.fromkeys(("tool_calls", "tool_tokens"), ("tools", "memory._target_")),
    **dict.fromkeys(("recall_tokens", "memory_calls", "memory_tokens"), ("memory._target_",)),
}
"""These figures carry over only between cells that agree on these settings."""


@dataclass
class Trial:
    """One episode of a pilot."""

    slot: Slot
    sums: Counter[str] = field(default_factory=Counter)
    steps: list[Step] = field(default_factory=list)
    ending: Ending = Ending.INTERRUPTED
    simulated: bool = False

    @property
    def actions(self) -> int:
        return len(self.steps) - 1

    def is_whole(self, limit: int | None) -> bool:
        """Whether it ran as long as it would have with this `limits.actions`."""
        own = self.slot.cell.treatment.get("limits.actions")
        cut_short = self.actions == own and not self.steps[-1].ending and own < (limit or math.inf)
        return self.ending.scored and not cut_short


class Pilot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = load_manifest(folder)
        slots = {slot.journal(folder): slot for slot in self.manifest.slots()}
        trials = (_read(journal, slot) for journal, slot in slots.items())
        self.trials = [trial for trial in trials if trial.sums["acting_calls"]]
        if not self.trials:
            raise UsageError(f"No call in {folder} was answered with token counts. Name another pilot.")
        self.simulated = any(trial.simulated for trial in self.trials)

    def nearest(self, settings: Settings) -> list[Trial]:
        """The episodes of the cells that differ least from these settings, on the same model if any is."""
        ours = settings.treatment

        def distance(trial: Trial) -> tuple[bool, int]:
            theirs = trial.slot.cell.treatment
            differing = {key for key in {*ours, *theirs} if ours.get(key) != theirs.get(key)}
            return bool(differing.intersection(_MODEL_KEYS)), len(differing)

        least = min(map(distance, self.trials))
        return [trial for trial in self.trials if distance(trial) == least]

    def has_model(self, settings: Settings) -> bool:
        return _agree(self.nearest(settings), settings, _MODEL_KEYS)

    def figures(self, settings: Settings) -> dict[str, float]:
        trials = self.nearest(settings)
        sums = sum((trial.sums for trial in trials), Counter[str]())
        return {
            name: sums[name] / sums[per]
            for name, per in _RATIOS.items()
            if sums[per] and _agree(trials, settings, _DEPENDS_ON.get(name, ()))
        }

    def plays(self) -> dict[tuple[str, int], list[Sequence[Step]]]:
        """Each episode's steps, by the game's version and `max_frames`."""
        plays: dict[tuple[str, int], list[Sequence[Step]]] = {}
        for trial in self.trials:
            cell, game, _ = trial.slot
            plays.setdefault((game.version, cell.treatment["max_frames"]), []).append(trial.steps)
        return plays

    def deviations(self, limit: int | None) -> dict[str, float]:
        """`noise` and `spread`, each only if the pilot can support it."""
        manifest = self.manifest
        identities = [cell.fingerprint for cell in manifest.cells]
        cells = list(dict.fromkeys(identities))
        scores = np.full((len(manifest.games), len(cells), manifest.seeds), np.nan)
        for trial in self.trials:
            cell, game, seed = trial.slot
            if trial.is_whole(limit):
                scores[manifest.games.index(game), cells.index(cell.fingerprint), seed] = trial.steps[
                    -1
                ].score
        # Those that end first are mostly early failures, which are more alike than the rest.
        scores[np.broadcast_to(np.isnan(scores).any(axis=1, keepdims=True), scores.shape)] = np.nan
        effects = comparisons(Design(manifest.factors), identities)
        found = {"noise": pilot_noise(scores, NOISE), "spread": pilot_spread(scores, effects, SPREAD)}
        return {name: value for name, value in found.items() if value is not None}


def _agree(trials: Sequence[Trial], settings: Settings, keys: Sequence[str]) -> bool:
    return all(t.slot.cell.treatment.get(key) == settings.treatment.get(key) for t in trials for key in keys)


def _read(journal: Path, slot: Slot) -> Trial:
    trial, line, turn, clock = Trial(slot), MainLine(), 0, 0.0
    for record in read_journal(journal):
        trial.ending = record.ending if isinstance(record, End) else Ending.INTERRUPTED
        if isinstance(record, Step):
            trial.steps.append(record)
        elif isinstance(record, Call) and record.receipt:
            trial.simulated |= record.receipt.simulated
            trial.sums.update({"calls": 1, **_call_sums(record, line, opens_turn=record.turn > turn)})
            line.follow(record)
            turn, clock = record.turn if record.purpose == "act" else turn, record.clock
    trial.sums.update({"seconds": clock, "plan_length": trial.actions})
    return trial


def _call_sums(call: Call, line: MainLine, opens_turn: bool) -> dict[str, int]:
    added = [item for run in call.sent for item in run.added]
    sums = {}
    if call.purpose == "act":
        sums = {
            "turns" if opens_turn else "tool_calls": 1,
            "tool_tokens": tokens_of(added, "tool_result"),
            "recall_tokens": tokens_of(added, "memory"),
        }
    if not (usage := call.usage):
        return sums
    thought = usage.reasoning_tokens or tokens_of(call.received, "reasoning")
    visible = max(0, usage.output_tokens - thought)
    aside = {"asides": 1, "aside_tokens": thought}
    if call.purpose == "recovery":
        return aside
    if call.purpose == "memory":
        return aside | {"memory_calls": 1, "memory_tokens": (usage.input_tokens + visible) // 2}
    if call.purpose != "act":
        return aside | {"summaries": 1, "summary_tokens": visible}
    if not line.base and call.receipt and call.receipt.context_tokens:
        sums |= {"token_ratio": call.receipt.context_tokens, "counted_tokens": call.size}
    if compaction := min(visible, tokens_of(call.received, "compaction")):
        sums |= {"summaries": 1, "summary_tokens": compaction}
    return sums | {"acting_calls": 1, "reasoning_tokens": thought, "reply_tokens": visible - compaction}
