"""The upper control: nothing is ever cut."""

from ablate.conditions.history.protocol import Claim, Context, Cut


class Full:
    claim = Claim(None, "never; the model's own window is the only limit", "everything")

    async def fit(self, context: Context) -> Cut | None:
        return None
