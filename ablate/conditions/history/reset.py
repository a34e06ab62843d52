"""The lower control: each turn starts fresh."""

from ablate.conditions.history.protocol import Claim, Context, Cut


class Reset:
    claim = Claim("truncation", "every turn", "nothing")

    async def fit(self, context: Context) -> Cut | None:
        return Cut([]) if context.turns else None
