"""The oldest turns go."""

from ablate.conditions.history.protocol import Claim, Context, Cut, newest_turns
from ablate.conditions.options import Options, Share


class Truncate(Options):
    keep: Share

    @property
    def claim(self) -> Claim:
        return Claim(
            "truncation", "when the window is full", f"the newest turns, to {self.keep:.0%} of the window"
        )

    async def fit(self, context: Context) -> Cut | None:
        if not context.is_full:
            return None
        return Cut(newest_turns(context, context.turns, self.keep * context.window))
