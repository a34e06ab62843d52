"""A policy put together from parts, as production harnesses' are."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

from pydantic import Field

from ablate.conditions.history.compact import give_up
from ablate.conditions.history.parts import Fallback, Pruning, Tail, Turns
from ablate.conditions.history.protocol import HISTORY_LOSS, Claim, Context, Cut, newest_turns
from ablate.conditions.history.summary import Summariser, without_summaries
from ablate.conditions.options import Options, Share
from ablate.episode.transcript import Turn, flatten


class Composed(Options):
    trigger: Annotated[Share, Field(gt=0)]
    counts_newest: bool
    head_turns: Turns
    tail: Tail
    prune: Pruning
    summary: Summariser
    fallback: Fallback

    @cached_property
    def claim(self) -> Claim:
        head = {0: "", 1: "the first turn; "}.get(self.head_turns, f"the first {self.head_turns} turns; ")
        lag = "" if self.counts_newest else " before the newest observation"
        pruning = self.prune.describe()
        keeps_turns = bool(self.tail.share or self.tail.least_turns)
        return Claim(
            "summary",
            f"past {self.trigger:.0%} of the window{lag}, or when it is full",
            f"{head}{self.tail.describe()}; {self.summary.describe()}",
            self.fallback.describe(),
            pruning=pruning,
            edits_prefix=bool(pruning) or (keeps_turns and self.summary.place == "before_tail"),
            survives_overflow=self.fallback.overflow == "compact",
        )

    async def fit(self, context: Context) -> Cut | None:
        # A cut inside a turn can void that turn's own reasoning, so there it waits until the window is full.
        if not context.turns or (context.turn_under_way and not context.is_full):
            return None
        limit = min(self.trigger * context.window, context.trigger)
        size = context.next_size if self.counts_newest else context.finished_size
        triggered = size > limit or context.is_full
        head = sum(turn[-1].turn <= self.head_turns for turn in context.turns)
        pruned = self.prune.apply(context, head, triggered)
        if pruned and context.reserved + context.size(flatten(pruned)) <= limit:
            return Cut(pruned, method="pruning")
        return await self._summarise(context, pruned or context.turns, head, limit) if triggered else None

    async def _summarise(
        self, context: Context, turns: Sequence[Turn], head: int, limit: float
    ) -> Cut | None:
        bare = without_summaries(turns)
        # What stays must leave the request under the trigger, or the next turn would need a summary too.
        limit -= self.summary.share * context.window
        if head and context.reserved + context.size(flatten(bare[:head])) > limit:
            context.record(HISTORY_LOSS + "head_did_not_fit")
            head = 0
        limit -= context.size(flatten(bare[:head]))
        tail = newest_turns(context, self.tail.of(context, bare[head + 1 :]), limit)
        start = len(turns) - len(tail)
        if summary := await self.summary.write(context, context.turns[:start], self.fallback.attempts):
            return self.summary.cut(context, bare[:head], tail, summary)
        return self._fall_back(context, turns[:head], turns[head:start], turns[start:])

    def _fall_back(
        self, context: Context, head: Sequence[Turn], leaving: Sequence[Turn], tail: Sequence[Turn]
    ) -> Cut | None:
        if self.fallback.failed_summary == "truncate":
            earlier = next((message for message in flatten(leaving) if message.kind == "summary"), None)
            return Cut([*head, *tail], earlier, "summary_failed", "truncation", summary_at=len(head))
        if self.fallback.failed_summary == "stop" or context.is_full:
            raise give_up(self.fallback.attempts)
        context.record(HISTORY_LOSS + "summary_put_off")
        return None
