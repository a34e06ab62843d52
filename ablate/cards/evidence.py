"""Counts what a conversation's traffic shows about its memory. The counts of many conversations add up."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from ablate.cards.traffic import Exchange, Item, ItemKind, MainLine, Receipt


class ObservedCut(NamedTuple):
    method: str
    tokens_before: int
    """What the request would have held without the cut."""
    tokens_after: int
    tail_turns: int
    tail_tokens: int
    summary_tokens: int


@dataclass
class Evidence:
    conversations: int = 0
    calls: int = 0
    """Answered calls on the main line. The counts of calls below are out of these."""
    turns: int = 0
    turns_in_view: int = 0
    largest_context: int = 0
    visible_reply_tokens: int = 0
    replies_cut_off: int = 0

    replies_with_reasoning: int = 0
    could_carry: int = 0
    """Calls with an earlier turn in view whose reply came with reasoning."""
    carried: int = 0
    """Calls that sent some of that reasoning."""
    reached: int = 0
    """Of those, calls in which some was not known to be withheld from the model."""
    confirmed: int = 0
    """Of those, calls in which the provider gave evidence of using it."""
    lossy: int = 0
    """Calls in which the provider withheld some, or some was not sent."""
    items_sent: int = 0
    items_confirmed: int = 0
    items_dropped: Counter[str] = field(default_factory=Counter)
    could_carry_within_turn: int = 0
    carried_within_turn: int = 0
    reasoning_modes: Counter[str] = field(default_factory=Counter)

    cuts: list[ObservedCut] = field(default_factory=list)
    after_cut: int = 0
    """Calls made after the conversation's first cut."""
    calls_with_memory: int = 0
    failed_summaries: int = 0
    tool_results: int = 0
    tool_results_pruned: int = 0
    fallbacks: Counter[tuple[str, str]] = field(default_factory=Counter)
    """What went wrong, and what the harness did next."""
    models: Counter[str] = field(default_factory=Counter)
    model_switches: int = 0
    simulated: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0

    @staticmethod
    def total(parts: Iterable["Evidence"]) -> "Evidence":
        total = Evidence()
        for part in parts:
            largest = max(total.largest_context, part.largest_context)
            for name in _FIELDS:
                count = getattr(total, name)
                count += getattr(part, name)
                setattr(total, name, count)
            total.largest_context = largest
        return total


_FIELDS = [member.name for member in fields(Evidence)]
NOT_SENT = "not_sent"
_PROBLEMS = {
    "transient": "a passing error",
    "fatal": "a bad key or spent quota",
    "rejected": "a rejected request",
    "overflow": "an overflow",
    "bad_blob": "rejected reasoning",
}


class Observer:
    """Is shown one conversation's exchanges, in order."""

    def __init__(self) -> None:
        self._evidence = Evidence(conversations=1)
        self._line = MainLine()
        self._last: Exchange | None = None
        self._model: str | None = None
        self._problem: tuple[str, Exchange] | None = None
        self._reasoning_behind: dict[str, int] = {}

    def see(self, exchange: Exchange) -> None:
        request = self._line.expand(exchange.sent)
        self._note_fallback(exchange, request)
        if exchange.receipt:
            self._note_receipt(exchange.receipt)
            if exchange.purpose == "act":
                self._note_call(exchange, exchange.receipt, request)
                self._line.base = request + exchange.received
                self._last = exchange

    def finish(self) -> Evidence:
        if self._problem:
            self._evidence.fallbacks[self._problem[0], "stopped"] += 1
        return self._evidence

    def _note_receipt(self, receipt: Receipt) -> None:
        evidence = self._evidence
        evidence.models[receipt.model] += 1
        evidence.model_switches += self._model not in (None, receipt.model)
        self._model = receipt.model
        evidence.simulated += receipt.simulated
        if receipt.usage:
            evidence.input_tokens += receipt.usage.input_tokens
            evidence.cached_tokens += receipt.usage.cached_tokens

    def _note_call(self, exchange: Exchange, receipt: Receipt, request: list[Item]) -> None:
        evidence = self._evidence
        kinds = [item.kind for item in request]
        added = [item for run in exchange.sent for item in run.added]
        evidence.calls += 1
        evidence.turns += any(item.kind == "user" for item in added)
        evidence.turns_in_view += kinds.count("user")
        evidence.largest_context = max(evidence.largest_context, receipt.context_tokens or _tokens(request))
        evidence.replies_cut_off += receipt.stop == "cut_off"
        evidence.visible_reply_tokens += _tokens(exchange.received, "assistant", "tool_call")
        open_turn = len(kinds) - kinds[::-1].index("user") - 1 if "user" in kinds else 0
        self._note_reasoning(receipt, request[:open_turn], request[open_turn:])
        self._note_reply(exchange.received)
        if len(request) - len(added) < len(self._line.base):
            self._note_removals(exchange, receipt, request, added)
        evidence.tool_results += _count(added, "tool_result")
        evidence.calls_with_memory += "memory" in kinds
        evidence.after_cut += bool(evidence.cuts)

    def _note_reply(self, received: Sequence[Item]) -> None:
        if thoughts := _count(received, "reasoning"):
            self._evidence.replies_with_reasoning += 1
            if visible := [item for item in received if item.kind in ("assistant", "tool_call")]:
                self._reasoning_behind[visible[-1].fingerprint] = thoughts

    def _issued_with(self, items: Sequence[Item]) -> int:
        behind = self._reasoning_behind
        return sum([behind.get(item.fingerprint, 0) for item in items])

    def _note_reasoning(self, receipt: Receipt, earlier: Sequence[Item], open_turn: Sequence[Item]) -> None:
        evidence = self._evidence
        if receipt.reasoning_mode:
            evidence.reasoning_modes[receipt.reasoning_mode] += 1
        if self._issued_with(open_turn):
            evidence.could_carry_within_turn += 1
            evidence.carried_within_turn += _count(open_turn, "reasoning") > 0
        issued, sent = self._issued_with(earlier), _count(earlier, "reasoning")
        if not (issued or sent):
            return
        withheld = Counter(receipt.removed or ())
        if receipt.reasoning_mode == "current_turn" and not withheld:
            withheld["turn_boundary"] = sent
        used = max(0, sent - withheld.total())
        has_evidence = receipt.reasoning_mode == "all_turns" or receipt.removed is not None
        evidence.could_carry += 1
        evidence.carried += sent > 0
        evidence.reached += used > 0
        evidence.confirmed += used > 0 and has_evidence
        evidence.lossy += used < max(issued, sent)
        evidence.items_sent += sent
        evidence.items_confirmed += used * has_evidence
        evidence.items_dropped += withheld + Counter({NOT_SENT: issued - sent})

    def _note_removals(
        self, exchange: Exchange, receipt: Receipt, request: list[Item], added: list[Item]
    ) -> None:
        base = self._line.base
        kept = [item for run in exchange.sent for item in base[run.start : run.start + run.length]]
        pruned = _count(kept, "tool_call") - _count(kept, "tool_result") - self._awaited_results(kept)
        if pruned > 0:
            self._evidence.tool_results_pruned += pruned
            self._evidence.tool_results -= min(pruned, _count(added, "tool_result"))
        if _count(kept, "user") == _count(base, "user"):
            if self._last and not _last_reply_in(self._last, kept):
                self._evidence.fallbacks["an unusable reply", "asked again without it"] += 1
            return
        summary = _tokens(request, "compaction") + _tokens(added, "summary")
        self._evidence.cuts.append(
            ObservedCut(
                method=_method(request, added),
                tokens_before=self._size_uncut(request, added),
                tokens_after=receipt.context_tokens or _tokens(request),
                tail_turns=_count(kept, "user"),
                tail_tokens=_tokens(kept) - _tokens(kept, "system", "compaction"),
                summary_tokens=summary,
            )
        )

    def _awaited_results(self, kept: list[Item]) -> int:
        """The last reply's tool calls, whose results are only now being added."""
        return (
            _count(self._last.received, "tool_call") if self._last and _last_reply_in(self._last, kept) else 0
        )

    def _size_uncut(self, request: list[Item], added: list[Item]) -> int:
        assert self._last and self._last.receipt
        reply = self._last.received
        size = self._last.receipt.context_tokens or _tokens(self._line.base) - _tokens(reply)
        size += (
            _tokens(reply, "assistant", "tool_call")
            + _tokens(added)
            - _tokens(added, "summary", "compaction")
        )
        return size + (_tokens(reply, "reasoning") if _count(request, "reasoning") else 0)

    def _note_fallback(self, exchange: Exchange, request: list[Item]) -> None:
        if self._problem:
            problem, failed = self._problem
            self._evidence.fallbacks[problem, self._response(failed, exchange, request)] += 1
        problem_now = _problem(exchange)
        self._evidence.failed_summaries += bool(problem_now and exchange.receipt)
        self._problem = (problem_now, exchange) if problem_now else None

    def _response(self, failed: Exchange, following: Exchange, request: list[Item]) -> str:
        before = self._line.expand(failed.sent)
        if request == before:
            return "sent it again"
        if following.purpose in ("summary", "compaction"):
            return "asked again" if following.purpose == failed.purpose else "compacted"
        if _count(request, "user") < _count(before, "user"):
            return "dropped the oldest turns"
        if _count(request, "reasoning") < _count(before, "reasoning"):
            return "sent it again without reasoning"
        return "went on"


def _problem(exchange: Exchange) -> str | None:
    if exchange.failure:
        return _PROBLEMS[exchange.failure.kind]
    if exchange.purpose in ("summary", "compaction") and exchange.receipt:
        written = any(
            item.kind in ("assistant", "compaction") and item.tokens > 4 for item in exchange.received
        )
        if exchange.receipt.stop != "complete" or not written or _count(exchange.received, "tool_call"):
            return "a failed summary"
    return None


def _last_reply_in(last: Exchange, kept: Sequence[Item]) -> bool:
    visible = {item.fingerprint for item in last.received if item.kind != "reasoning"}
    return any(item.fingerprint in visible for item in reversed(kept))


def _method(request: Sequence[Item], added: Sequence[Item]) -> str:
    if _count(added, "summary"):
        return "summary"
    return "native" if _count(request, "compaction") else "truncation"


def _count(items: Iterable[Item], kind: ItemKind) -> int:
    return [item.kind for item in items].count(kind)


def _tokens(items: Iterable[Item], *kinds: ItemKind) -> int:
    return sum([item.tokens for item in items if not kinds or item.kind in kinds])
