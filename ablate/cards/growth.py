"""Looks for lost reasoning in what the observations cost, whatever the provider's tokenizer.

An observation costs about as much as those around it, so one that seems cheaper hides a loss.
"""

from collections import defaultdict
from collections.abc import Sequence
from math import log
from statistics import median
from typing import NamedTuple

from ablate.cards.evidence import Balance
from ablate.cards.ledger import RELATIVE_NOISE, SAME_SIZE, Ledger, Step

_NEIGHBOURS = 2
_LEAST_STEPS = 3
_LEAST_NOISE = 16
_NOISE_IN_JITTERS = 8
_LEAST_SWING = 8
_MOST_JITTER_PER_SWING = 0.12
# A shortfall of this share of a call's reasoning is a doubt by itself. Smaller ones are added up.
_SHARE_DOUBTED = 0.25
_SHARE_HIDDEN_AT_CUTS = 0.5


class _Unrest(NamedTuple):
    """How far a step lies from the nearest of its witnesses, in tokens."""

    jitter: float
    """In the cost of its observation."""
    swing: int
    """In the reasoning of the reply before it."""


def balance(ledger: Ledger) -> Balance:
    steps = ledger.steps
    sent = ledger.unmeasured + sum(step.reasoning for step in steps)
    if not sent or sum(step.is_plain for step in steps) < _LEAST_STEPS:
        return Balance(sent=sent, unchecked=sent)
    before, after = _witnesses(steps), _witnesses(steps[::-1])[::-1]
    around = [earlier + later for earlier, later in zip(before, after, strict=True)]
    unrest = [_unrest(step, others) for step, others in zip(steps, around, strict=True) if step.is_plain]
    jitter, swing = map(median, zip(*unrest, strict=True))
    # A lasting fall in cost is a simpler board, unless a loss from every reply would look just the same.
    total = _weigh(steps, around if swing else before, _LEAST_NOISE + _NOISE_IN_JITTERS * jitter)
    # Such a loss leaves no single dip. It makes the cost swing along with the length of the reasoning.
    echoes = [each.jitter / each.swing for each in unrest if each.swing >= max(_LEAST_SWING, swing)]
    if echoes and median(echoes) > _MOST_JITTER_PER_SWING:
        total.unchecked = total.sent
    return total + Balance(sent=ledger.unmeasured, unchecked=ledger.unmeasured)


def _weigh(steps: Sequence[Step], witnesses: Sequence[Sequence[Step]], noise: float) -> Balance:
    total, at_cuts = Balance(), Balance()
    usual = median(step.reasoning for step in steps)
    for step, others in zip(steps, witnesses, strict=True):
        least = min(_prices(step, others), default=0)
        shortfall, tolerance = least - step.cost, noise + RELATIVE_NOISE * least
        for each in (total, at_cuts) if step.is_cut else (total,):
            each.sent += step.reasoning
            each.unchecked += min(step.reasoning, max(0, tolerance - shortfall))
        total.issued += step.thought
        # A dip that is much larger than all the reasoning must have another cause.
        if tolerance < shortfall < (1 + _SHARE_DOUBTED) * step.reasoning + tolerance:
            total.short += shortfall
            total.doubted += shortfall > tolerance + _SHARE_DOUBTED * max(step.reasoning, usual)
    # What goes at a cut stays gone, and no later call would show it.
    if at_cuts.unchecked > _SHARE_HIDDEN_AT_CUTS * at_cuts.sent:
        total.unchecked = total.sent
    return total


def _witnesses(steps: Sequence[Step]) -> list[list[Step]]:
    """For each step, the last plain observations before it, and the last of about its size."""
    recent: list[Step] = []
    by_size: dict[int, list[Step]] = defaultdict(list)
    found = []
    for step in steps:
        alike = by_size[round(log(1 + step.observation, SAME_SIZE))]
        found.append(recent[-_NEIGHBOURS:] + alike[-1:])
        if step.is_plain:
            recent.append(step)
            alike.append(step)
    return found


def _prices(step: Step, witnesses: Sequence[Step]) -> list[float]:
    """What the step's observation may have cost, going by theirs. Any other new input may have been free."""
    scaled = [other.cost * step.observation / other.observation for other in witnesses]
    return scaled + [
        other.cost for other in witnesses if 1 < step.observation / other.observation < SAME_SIZE
    ]


def _unrest(step: Step, witnesses: Sequence[Step]) -> _Unrest:
    return _Unrest(
        min(abs(price - step.cost) for price in _prices(step, witnesses)),
        min(abs(other.thought - step.thought) for other in witnesses),
    )
