"""Follows reasoning through a conversation: what was issued, what was sent back, and what reached the model."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ablate.cards import growth
from ablate.cards.evidence import NOT_SENT, UNCOUNTED, Balance, Evidence
from ablate.cards.ledger import Ledger
from ablate.cards.traffic import Exchange, Item, Receipt, count_of
from ablate.cards.view import View

# A loss is taken as proved only where our estimates have proved to be the provider's own counts.
_SHARE_THAT_MUST_FIT = 0.9
_TOLERANCE_PER_ITEM = 2
_RELATIVE_TOLERANCE = 0.002
_SHARE_DOUBTED = 0.05


class _Carried(NamedTuple):
    """A call that had earlier turns' reasoning to carry."""

    issued: int
    sent: int
    receipt: Receipt
    tokens: int
    """Of the earlier reasoning that was sent."""
    missing: int | None
    """How far the provider's input figure fell short of ours."""
    tolerance: float

    def is_short_by(self, tokens: int) -> bool:
        return self.missing is not None and abs(self.missing - tokens) <= self.tolerance

    @property
    def is_doubtful(self) -> bool:
        return (self.missing or 0) > 2 * self.tolerance + _SHARE_DOUBTED * self.tokens


class ReasoningWatch:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._offset: int | None = None
        self._counts_agreed: bool | None = None
        """Whether the provider's figure was ours in every call with no earlier reasoning in it."""
        self._calls: list[_Carried] = []
        self._ledger = Ledger()

    def see_summary(self, exchange: Exchange) -> None:
        self._ledger.see_summary(exchange.received, exchange.usage)

    def see(self, exchange: Exchange, receipt: Receipt, request: Sequence[Item], view: View) -> None:
        evidence, earlier = self._evidence, view.earlier
        self._ledger.see(exchange, request, earlier.tokens + view.current.tokens)
        evidence.replies_with_reasoning += count_of(exchange.received, "reasoning") > 0
        if receipt.reasoning_mode:
            evidence.reasoning_modes[receipt.reasoning_mode] += 1
        if view.current.issued:
            evidence.could_carry_within_turn += 1
            evidence.carried_within_turn += view.current.sent > 0
        offset = receipt.context_tokens - view.tokens if receipt.context_tokens else None
        tolerance = _TOLERANCE_PER_ITEM * view.items + _RELATIVE_TOLERANCE * (receipt.context_tokens or 0)
        if not earlier.sent:
            self._offset = offset
            if self._counts_agreed is not False:
                self._counts_agreed = offset is not None and abs(offset) <= tolerance
        if earlier.issued or earlier.sent:
            missing = None if offset is None or self._offset is None else self._offset - offset
            self._calls.append(
                _Carried(earlier.issued, earlier.sent, receipt, earlier.tokens, missing, tolerance)
            )

    def finish(self) -> None:
        measured = [call for call in self._calls if call.sent and not call.receipt.removed]
        fitting = sum(call.is_short_by(0) or call.is_short_by(call.tokens) for call in measured)
        counts_are_exact = fitting >= _SHARE_THAT_MUST_FIT * len(measured)
        balance = _exact_balance(measured) if counts_are_exact else growth.balance(self._ledger)
        if counts_are_exact or self._counts_agreed:
            balance.doubted = max(balance.doubted, sum(call.is_doubtful for call in measured))
        self._evidence.balance += balance
        for call in self._calls:
            self._count(call, counts_are_exact)

    def _count(self, call: _Carried, counts_are_exact: bool) -> None:
        evidence, receipt = self._evidence, call.receipt
        withheld = Counter(receipt.removed) if receipt.removed else {}
        testable = counts_are_exact and call.tokens > 4 * call.tolerance
        if not withheld and call.sent:
            if receipt.reasoning_mode == "current_turn":
                withheld = {"turn_boundary": call.sent}
            elif testable and call.is_short_by(call.tokens):
                withheld = {UNCOUNTED: call.sent}
        used = max(0, call.sent - sum(withheld.values()))
        # An empty list of removals is not enough: it leaves out what a model strips as a matter of course.
        has_evidence = receipt.reasoning_mode == "all_turns" or (testable and call.is_short_by(0))
        evidence.could_carry += 1
        evidence.carried += call.sent > 0
        evidence.reached += used > 0
        evidence.confirmed += used > 0 and has_evidence
        evidence.lossy += used < max(call.issued, call.sent)
        evidence.items_sent += call.sent
        evidence.items_confirmed += used * has_evidence
        for reason, count in withheld.items():
            evidence.items_dropped[reason] += count
        if call.issued > call.sent:
            evidence.items_dropped[NOT_SENT] += call.issued - call.sent


def _exact_balance(calls: Sequence[_Carried]) -> Balance:
    gaps = (call.tokens if call.missing is None else min(call.tokens, abs(call.missing)) for call in calls)
    return Balance(sent=sum(call.tokens for call in calls), unchecked=sum(gaps))
