"""Works out what each call's new input cost, from the provider's own figures and so in its own tokenizer.

It is the input figure, less the provider's measure of the items that stayed from the last call and its reply.
Reasoning that the provider did not count makes the new input seem that much cheaper.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from operator import add
from typing import NamedTuple

from ablate.cards.traffic import REPLY_KINDS, SUMMARY_KINDS, Exchange, Item, Usage, count_of, tokens_of

RELATIVE_NOISE = 0.01
SAME_SIZE = 1.4
"""A board's numbers can all gain a digit, and so a third more bytes, without gaining a token."""


class Step(NamedTuple):
    cost: float
    """Of the new input, by the provider's figures."""
    observation: int
    """Our estimate of the new user messages."""
    is_plain: bool
    """Nothing else of unknown size is new."""
    is_cut: bool
    reasoning: int
    """In the request."""
    thought: int
    """The last reply's reasoning."""


class Ledger:
    def __init__(self) -> None:
        self._sizes: list[float] = []
        """The provider's measure of each item of the last call and its reply. Empty if it gave none."""
        self._opening: list[Item] = []
        self._thought = self._summary = 0
        self.steps: list[Step] = []
        self.unmeasured = 0
        """Tokens of reasoning in the calls that make no step, for want of figures."""

    def see_summary(self, reply: Sequence[Item], usage: Usage | None) -> None:
        known = usage and (usage.reasoning_tokens or not count_of(reply, "reasoning"))
        self._summary = usage.output_tokens - usage.reasoning_tokens if usage and known else 0

    def see(self, exchange: Exchange, request: Sequence[Item], reasoning: int) -> None:
        counted, usage, added = exchange.context_tokens, exchange.usage, exchange.added
        if counted and self._sizes:
            self._step(exchange, added, counted, reasoning)
        else:
            self.unmeasured += reasoning
            self._start(request, counted or 0)
        self._thought, self._summary = tokens_of(exchange.received, "reasoning"), 0
        if counted and usage and not count_of(exchange.received, "compaction"):
            self._sizes += _reply_sizes(exchange.received, usage.output_tokens)
        else:
            self._sizes = []

    def _start(self, request: Sequence[Item], counted: int) -> None:
        self._opening = list(request)
        self._sizes = _shares(counted, (item.tokens for item in request))

    def _step(self, exchange: Exchange, added: list[Item], counted: int, reasoning: int) -> None:
        stayed = [self._sizes[run.start : run.start + run.length] for run in exchange.sent]
        known = [self._summary * (item.kind in SUMMARY_KINDS) for item in added]
        unknown = [0 if size else item.tokens for item, size in zip(added, known, strict=True)]
        cost, observation = counted - sum(map(sum, stayed)) - sum(known), tokens_of(added, "user")
        # A compaction may be smaller than what was billed for writing it.
        leeway = self._summary * count_of(added, "compaction")
        is_plain, is_cut = (
            0 < observation == sum(unknown) and not leeway,
            sum(map(len, stayed)) < len(self._sizes),
        )
        step = Step(cost + leeway, observation, is_plain, is_cut, reasoning, self._thought)
        self.steps.append(step)
        new = map(add, known, _shares(cost, unknown))
        self._sizes = []
        for run, sizes in zip(exchange.sent, stayed, strict=True):
            self._sizes += sizes
            self._sizes += islice(new, len(run.added))
        if is_plain and not is_cut:
            self._resize_opening(step)
        if is_plain or is_cut:
            self._opening = []

    def _resize_opening(self, step: Step) -> None:
        """The next observation tells the first one from the system prompt that was counted with it."""
        for index, item in enumerate(self._opening):
            if item.kind == "user" and 1 / SAME_SIZE < item.tokens / step.observation < SAME_SIZE:
                most = (1 + RELATIVE_NOISE) * step.cost * max(1, item.tokens / step.observation)
                excess = max(0, self._sizes[index] - most)
                self._sizes[index] -= excess
                self._sizes[0] += excess


def _shares(total: float, weights: Iterable[int]) -> list[float]:
    weights = list(weights)
    whole = sum(weights) or 1
    return [total * weight / whole for weight in weights]


def _reply_sizes(reply: Sequence[Item], output: int) -> list[float]:
    thought = min(output, tokens_of(reply, "reasoning"))
    thoughts = _shares(thought, (item.tokens * (item.kind == "reasoning") for item in reply))
    words = _shares(output - thought, (item.tokens * (item.kind in REPLY_KINDS) for item in reply))
    return list(map(add, thoughts, words))
