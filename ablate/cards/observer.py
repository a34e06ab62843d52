"""Turns one conversation's traffic into evidence."""

from collections.abc import Sequence

from ablate.cards.evidence import Evidence, ObservedCut
from ablate.cards.reasoning import ReasoningWatch
from ablate.cards.traffic import Exchange, Item, MainLine, Receipt, count_of, tokens_of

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
        self._reasoning = ReasoningWatch(self._evidence)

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
        self._reasoning.finish()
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
        evidence.largest_context = max(evidence.largest_context, receipt.context_tokens or tokens_of(request))
        evidence.replies_cut_off += receipt.stop == "cut_off"
        evidence.visible_reply_tokens += tokens_of(exchange.received, "assistant", "tool_call")
        # A server ignores what comes before a compaction, so no reasoning there can be said to be lost.
        seen = request[max(0, _last_index(kinds, "compaction")) :]
        open_turn = max(0, _last_index(kinds, "user") - (len(request) - len(seen)))
        self._reasoning.see(seen, open_turn, receipt, exchange.received)
        evidence.compactions_received += count_of(exchange.received, "compaction")
        if len(request) - len(added) < len(self._line.base):
            self._note_removals(exchange, receipt, request, added)
        evidence.tool_results += count_of(added, "tool_result")
        evidence.calls_with_memory += "memory" in kinds
        evidence.after_cut += bool(
            evidence.cuts or evidence.tool_results_pruned or evidence.observations_pruned
        )

    def _note_removals(
        self, exchange: Exchange, receipt: Receipt, request: list[Item], added: list[Item]
    ) -> None:
        base = self._line.base
        kept = [item for run in exchange.sent for item in base[run.start : run.start + run.length]]
        pruned = count_of(kept, "tool_call") - count_of(kept, "tool_result") - self._awaited_results(kept)
        if pruned > 0:
            self._evidence.tool_results_pruned += pruned
            self._evidence.tool_results -= min(pruned, count_of(added, "tool_result"))
        blanked = count_of(added, "pruned")
        self._evidence.observations_pruned += blanked
        if _turns(kept) + blanked == _turns(base):
            if self._last and not _last_reply_in(self._last, kept):
                self._evidence.fallbacks["an unusable reply", "asked again without it"] += 1
            return
        summary = tokens_of(request, "compaction") + tokens_of(added, "summary")
        self._evidence.cuts.append(
            ObservedCut(
                method=_method(request, added),
                tokens_before=self._size_uncut(request, added),
                tokens_after=receipt.context_tokens or tokens_of(request),
                tail_turns=_turns(kept) + blanked,
                tail_tokens=tokens_of(kept) - tokens_of(kept, "system", "compaction"),
                summary_tokens=summary,
            )
        )

    def _awaited_results(self, kept: list[Item]) -> int:
        """The last reply's tool calls, whose results are only now being added."""
        return (
            count_of(self._last.received, "tool_call")
            if self._last and _last_reply_in(self._last, kept)
            else 0
        )

    def _size_uncut(self, request: list[Item], added: list[Item]) -> int:
        assert self._last and self._last.receipt
        reply = self._last.received
        size = self._last.receipt.context_tokens or tokens_of(self._line.base) - tokens_of(reply)
        size += (
            tokens_of(reply, "assistant", "tool_call")
            + tokens_of(added)
            - tokens_of(added, "summary", "compaction")
        )
        return size + (tokens_of(reply, "reasoning") if count_of(request, "reasoning") else 0)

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
        if count_of(request, "user") < count_of(before, "user"):
            return "dropped the oldest turns"
        if count_of(request, "reasoning") < count_of(before, "reasoning"):
            return "sent it again without reasoning"
        return "went on"


def _turns(items: Sequence[Item]) -> int:
    return count_of(items, "user") + count_of(items, "pruned")


def _last_index(kinds: Sequence[str], kind: str) -> int:
    return len(kinds) - 1 - kinds[::-1].index(kind) if kind in kinds else -1


def _problem(exchange: Exchange) -> str | None:
    if exchange.failure:
        return _PROBLEMS[exchange.failure.kind]
    if exchange.purpose in ("summary", "compaction") and exchange.receipt:
        written = any(
            item.kind in ("assistant", "compaction") and item.tokens > 4 for item in exchange.received
        )
        if exchange.receipt.stop != "complete" or not written or count_of(exchange.received, "tool_call"):
            return "a failed summary"
    return None


def _last_reply_in(last: Exchange, kept: Sequence[Item]) -> bool:
    visible = {item.fingerprint for item in last.received if item.kind != "reasoning"}
    return any(item.fingerprint in visible for item in reversed(kept))


def _method(request: Sequence[Item], added: Sequence[Item]) -> str:
    if count_of(added, "summary"):
        return "summary"
    return "native" if count_of(request, "compaction") else "truncation"
