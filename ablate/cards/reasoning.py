"""Follows reasoning through a conversation: what was issued, what was sent back, and what reached the model."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ablate.cards.evidence import NOT_SENT, UNCOUNTED, Evidence
from ablate.cards.growth import GrowthWatch
from ablate.cards.traffic import Item, Receipt, count_of, tokens_of

# The token check is used only where our estimates have proved to be the provider's own counts.
_SHARE_THAT_MUST_FIT = 0.9
_RELATIVE_TOLERANCE = 0.002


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


class ReasoningWatch:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._behind: dict[str, int] = {}
        self._offset: int | None = None
        self._calls: list[_Carried] = []
        self._growth = GrowthWatch()

    def see(
        self, request: Sequence[Item], open_turn: int, receipt: Receipt, received: Sequence[Item]
    ) -> None:
        evidence, earlier, current = self._evidence, request[:open_turn], request[open_turn:]
        self._growth.see(request, receipt, received)
        if receipt.reasoning_mode:
            evidence.reasoning_modes[receipt.reasoning_mode] += 1
        if self._issued_with(current):
            evidence.could_carry_within_turn += 1
            evidence.carried_within_turn += count_of(current, "reasoning") > 0
        issued, sent = self._issued_with(earlier), count_of(earlier, "reasoning")
        offset = receipt.context_tokens - tokens_of(request) if receipt.context_tokens else None
        if not sent:
            self._offset = offset
        if issued or sent:
            missing = None if offset is None or self._offset is None else self._offset - offset
            tolerance = 2 * len(request) + _RELATIVE_TOLERANCE * (receipt.context_tokens or 0)
            self._calls.append(
                _Carried(issued, sent, receipt, tokens_of(earlier, "reasoning"), missing, tolerance)
            )
        if thoughts := count_of(received, "reasoning"):
            evidence.replies_with_reasoning += 1
            if visible := [item for item in received if item.kind in ("assistant", "tool_call")]:
                self._behind[visible[-1].fingerprint] = thoughts

    def finish(self) -> None:
        watched, doubted = self._growth.finish()
        self._evidence.watched += watched
        self._evidence.doubted += doubted
        measured = [call for call in self._calls if call.sent and not call.receipt.removed]
        fitting = sum(_short_by(call, 0) or _short_by(call, call.tokens) for call in measured)
        for call in self._calls:
            self._count(call, counts_are_exact=fitting >= _SHARE_THAT_MUST_FIT * len(measured))

    def _issued_with(self, items: Sequence[Item]) -> int:
        behind = self._behind
        return sum([behind.get(item.fingerprint, 0) for item in items])

    def _count(self, call: _Carried, counts_are_exact: bool) -> None:
        evidence, receipt = self._evidence, call.receipt
        withheld = Counter(receipt.removed or ())
        testable = counts_are_exact and call.missing is not None and call.tokens > 4 * call.tolerance
        if receipt.reasoning_mode == "current_turn" and not withheld:
            withheld["turn_boundary"] = call.sent
        if testable and not withheld and _short_by(call, call.tokens):
            withheld[UNCOUNTED] = call.sent
        used = max(0, call.sent - withheld.total())
        # An empty list of removals is not enough: it leaves out what a model strips as a matter of course.
        has_evidence = receipt.reasoning_mode == "all_turns" or (testable and _short_by(call, 0))
        evidence.watched += used > 0 and receipt.removed is not None
        evidence.could_carry += 1
        evidence.carried += call.sent > 0
        evidence.reached += used > 0
        evidence.confirmed += used > 0 and has_evidence
        evidence.lossy += used < max(call.issued, call.sent)
        evidence.items_sent += call.sent
        evidence.items_confirmed += used * has_evidence
        evidence.items_dropped += withheld + Counter({NOT_SENT: call.issued - call.sent})


def _short_by(call: _Carried, tokens: int) -> bool:
    return call.missing is not None and abs(call.missing - tokens) <= call.tolerance
