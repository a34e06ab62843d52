"""Spots reasoning that vanishes between two calls, from the provider's token counts alone.

When a request only extends the last one, it must be larger by the last reply, whose size the provider gave,
and by the new input. Consecutive observations cost about the same per estimated token, whatever the tokenizer.
So a request that falls short by about all the reasoning in it has probably lost that reasoning.
"""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from ablate.cards.traffic import Item, Receipt, count_of, tokens_of

_LEAST_NOISE = 16
_NOISE_IN_DEVIATIONS = 8


class _Growth(NamedTuple):
    measured: int
    """By the provider, without the last reply."""
    estimated: int
    reasoning: int
    is_observation: bool

    @property
    def rate(self) -> float:
        return self.measured / self.estimated


class GrowthWatch:
    def __init__(self) -> None:
        self._last: tuple[list[Item], int] | None = None
        self._growths: list[_Growth] = []

    def see(self, request: Sequence[Item], receipt: Receipt, received: Sequence[Item]) -> None:
        if self._last and receipt.context_tokens and request[: len(self._last[0])] == self._last[0]:
            added, reasoning = request[len(self._last[0]) :], tokens_of(request, "reasoning")
            if reasoning and (estimated := tokens_of(added)):
                is_observation = count_of(added, "user") == len(added)
                self._growths.append(
                    _Growth(receipt.context_tokens - self._last[1], estimated, reasoning, is_observation)
                )
        self._last = None
        if receipt.context_tokens and receipt.usage and not count_of(received, "compaction"):
            self._last = ([*request, *received], receipt.context_tokens + receipt.usage.output_tokens)

    def finish(self) -> tuple[int, int]:
        """The calls in which a loss would have shown, and those in which one seems to have."""
        steady = [growth for growth in self._growths if growth.is_observation]
        # Whatever else was added cannot have a size below zero.
        doubted = sum(
            -g.measured > g.reasoning / 2 + _LEAST_NOISE for g in self._growths if not g.is_observation
        )
        if len(steady) < 3:
            return 0, doubted
        deviations = [abs(later.rate - earlier.rate) * later.estimated for earlier, later in pairwise(steady)]
        noise = _LEAST_NOISE + _NOISE_IN_DEVIATIONS * median(deviations)
        for index, growth in enumerate(steady):
            # The cheaper neighbour, so that a new level with a simpler board is not taken for a loss.
            rate = min(other.rate for other in steady[max(0, index - 1) : index + 2] if other is not growth)
            doubted += (
                max(noise, growth.reasoning / 2)
                < rate * growth.estimated - growth.measured
                < 1.25 * growth.reasoning + noise
            )
        return sum(growth.reasoning / 2 > noise for growth in steady), doubted
