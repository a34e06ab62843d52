"""Truncation, plus a summary by the same model."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from ablate.conditions.history.protocol import Claim, Context, Cut, newest_turns
from ablate.conditions.history.truncate import Truncate
from ablate.conditions.options import Share
from ablate.episode.records import Ending, EpisodeStoppedError

ATTEMPTS = 3
_REQUEST = (
    "Take no action and call no tool in this reply. The oldest turns of this conversation are about to be "
    "removed, along with any earlier summary. Summarise what you will need to carry on without them: "
    "what you have established, what you have tried and what came of it, what you still doubt, and what you "
    "mean to do next. Stay under {words} words."
)
# A word of notes about coordinates can take three tokens, and a summary should fill at most a tenth.
_WINDOW_TOKENS_PER_WORD = 30
_MOST_WORDS = 2000
_LARGEST_KEEP = 0.8


def _leaves_room(keep: float) -> float:
    if keep > _LARGEST_KEEP:
        raise ValueError(f"must leave room for the summary. Set it to {_LARGEST_KEEP} or less")
    return keep


RoomForSummary = Annotated[Share, AfterValidator(_leaves_room)]


def give_up() -> EpisodeStoppedError:
    return EpisodeStoppedError(Ending.COMPACTION_FAILED, f"No usable compaction in {ATTEMPTS} attempts.")


class Compact(Truncate):
    keep: RoomForSummary

    @property
    def claim(self) -> Claim:
        fallback = f"a failed summary is asked for {ATTEMPTS} times, and then the episode ends"
        return replace(super().claim, method="summary", fallback=fallback)

    async def fit(self, context: Context) -> Cut | None:
        if not context.is_full:
            return None
        request = _REQUEST.format(words=min(_MOST_WORDS, context.window // _WINDOW_TOKENS_PER_WORD))
        for _ in range(ATTEMPTS):
            if summary := await context.summarise(request):
                break
        else:
            raise give_up()
        # The new summary replaces the old, which therefore takes no turn's place in the tail.
        turns = [tuple(message for message in turn if message.kind != "summary") for turn in context.turns]
        tail = newest_turns(context, turns, self.keep * context.window)
        fitting = newest_turns(context, tail, context.trigger - context.size([summary]))
        return Cut(fitting, summary, "ok" if len(fitting) == len(tail) else "summary_shortened_tail")
