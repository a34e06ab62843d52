"""Turns one conversation's traffic into evidence."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from msgspec.structs import replace

from ablate.cards.evidence import Evidence, ObservedCut, Pruning
from ablate.cards.reasoning import ReasoningWatch
from ablate.cards.traffic import Exchange, Item, ItemKind, MainLine, Purpose, Receipt, count_of, tokens_of

_PROBLEMS = {
    "transient": "a passing error",
    "fatal": "a bad key or spent quota",
    "rejected": "a rejected request",
    "overflow": "an overflow",
    "bad_blob": "rejected reasoning",
}
_CUT_ANYWAY = "cut without it"
_SUMMARIES: tuple[ItemKind, ...] = ("summary", "compaction")
_REPLY_KINDS = ("assistant", "tool_call")


class Observer:
    """Is shown one conversation's exchanges, in order."""

    def __init__(self) -> None:
        self._evidence = Evidence(conversations=1)
        self._line = MainLine()
        self._last: Exchange | None = None
        self._problem: tuple[str, Exchange] | None = None
        self._forced = self._restarted = False
        self._blanked: set[str] = set()
        self._reasoning = ReasoningWatch(self._evidence)

    def see(self, exchange: Exchange) -> None:
        request = self._line.expand(exchange.sent)
        self._note_fallback(exchange, request)
        self._forced |= bool(exchange.failure and exchange.failure.kind == "overflow")
        if exchange.receipt:
            self._note_receipt(exchange.purpose, exchange.receipt)
            if exchange.purpose == "act":
                self._note_call(exchange, exchange.receipt, request)
                self._line.base = request + exchange.received
                self._last, self._forced, self._restarted = exchange, False, False

    def see_rewritten(self, old: Item, new: Item) -> None:
        """Part of the last reply is about to be sent back in another form, under the same fingerprint."""
        assert self._last
        thought = tokens_of(self._last.received, "reasoning")
        self._evidence.replies_rewritten += 1
        self._evidence.replies_padded += 0 < thought < 2 * (new.tokens - old.tokens)
        self._line.base[self._line.base.index(old)] = new
        self._last = replace(
            self._last, received=[new if item == old else item for item in self._last.received]
        )

    def see_exit(self) -> None:
        """The harness has stopped. Whatever follows was started by someone else, and is not its fallback."""
        if self._problem:
            self._evidence.fallbacks[self._problem[0], "stopped"] += 1
        self._problem, self._restarted = None, True

    def finish(self) -> Evidence:
        self._reasoning.finish()
        self.see_exit()
        return self._evidence

    def _note_receipt(self, purpose: Purpose, receipt: Receipt) -> None:
        evidence = self._evidence
        evidence.models[receipt.model] += 1
        if purpose == "act":
            evidence.acting_models[receipt.model] += 1
        elif purpose in _SUMMARIES:
            evidence.summarisers[receipt.model] += 1
        evidence.simulated += receipt.simulated
        if receipt.usage:
            evidence.input_tokens += receipt.usage.input_tokens
            evidence.cached_tokens += receipt.usage.cached_tokens

    def _note_call(self, exchange: Exchange, receipt: Receipt, request: list[Item]) -> None:
        evidence = self._evidence
        kinds = [item.kind for item in request]
        added = [item for run in exchange.sent for item in run.added]
        evidence.calls += 1
        evidence.states[exchange.state] += 1
        evidence.carriers.update(exchange.carriers)
        if self._last and self._last.receipt and self._last.receipt.model != receipt.model:
            self._note_switch(request)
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

    def _note_switch(self, request: list[Item]) -> None:
        self._forced = True
        self._evidence.model_switches += 1
        if count_of(self._line.base, "reasoning"):
            fate = "sent to the new model" if count_of(request, "reasoning") else "left out"
            self._evidence.reasoning_at_switch[fate] += 1

    def _note_removals(
        self, exchange: Exchange, receipt: Receipt, request: list[Item], added: list[Item]
    ) -> None:
        base = self._line.base
        kept = [item for run in exchange.sent for item in base[run.start : run.start + run.length]]
        self._note_pruning(kept, added, request)
        if not self._is_cut(request, kept, added):
            if self._last and not _last_reply_in(self._last, kept):
                self._evidence.fallbacks["an unusable reply", "asked again without it"] += 1
            return
        head, tail = _head_and_tail(base, kept)
        if self._restarted and _replies(head) and not _replies(tail):
            return  # It went back to what it had saved, which loses the newest messages and not the oldest.
        self._evidence.cuts.append(
            ObservedCut(
                method=_method(request, added),
                tokens_before=self._size_uncut(request, added),
                tokens_after=receipt.context_tokens or tokens_of(request),
                tail_turns=_turns(tail) + count_of(added, "pruned"),
                tail_tokens=tokens_of(tail),
                summary_tokens=tokens_of(request, "compaction") + tokens_of(added, "summary"),
                head_tokens=tokens_of(head),
                tail_replies=_replies(tail),
                summary_place=_summary_place(request, tail),
                forced=self._forced,
            )
        )

    def _note_pruning(self, kept: list[Item], added: list[Item], request: list[Item]) -> None:
        evidence = self._evidence
        evidence.observations_pruned += count_of(added, "pruned")
        assert self._last
        # Calls that never had a result have lost none.
        orphans = _unanswered(self._line.base) - count_of(self._last.received, "tool_call")
        pruned = _unanswered(kept) - self._awaited_results(kept) - orphans
        if pruned > 0:
            evidence.tool_results_pruned += pruned
            evidence.tool_results -= min(pruned, count_of(added, "tool_result"))
            results = [item.fingerprint for item in request if item.kind == "tool_result"]
            self._blanked.update([item.fingerprint for item in added if item.kind == "tool_result"][:pruned])
            left = len(set(results) - self._blanked)
            evidence.prunings.append(Pruning(self._size_uncut(request, added), left))

    def _is_cut(self, request: list[Item], kept: list[Item], added: list[Item]) -> bool:
        """Rewording a reply, or taking back a passing reminder, removes items but is no cut."""
        assert self._last
        base, has_last = self._line.base, _last_reply_in(self._last, kept)
        expected = base if has_last else base[: len(base) - len(self._last.received)]
        if _replies(request) < _replies(expected):
            return True
        replaced = not has_last or any(item.kind in _SUMMARIES for item in (*added, *self._last.received))
        return replaced and count_of(kept, "user") < count_of(base, "user")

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
            - tokens_of(added, "system", *_SUMMARIES)
        )
        return size + (tokens_of(reply, "reasoning") if count_of(request, "reasoning") else 0)

    def _note_fallback(self, exchange: Exchange, request: list[Item]) -> None:
        if self._problem:
            problem, failed = self._problem
            response = self._response(failed, exchange, request)
            self._evidence.fallbacks[problem, response] += 1
            self._forced |= response == _CUT_ANYWAY
        problem_now = _problem(exchange)
        self._evidence.failed_summaries += bool(problem_now and exchange.receipt)
        self._problem = (problem_now, exchange) if problem_now else None

    def _response(self, failed: Exchange, following: Exchange, request: list[Item]) -> str:
        before = self._line.expand(failed.sent)
        if request == before:
            return "sent it again"
        if following.purpose in ("summary", "compaction"):
            return "asked for another summary" if following.purpose == failed.purpose else "compacted"
        if failed.purpose in _SUMMARIES and not failed.failure:
            return _CUT_ANYWAY if _replies(request) < _replies(self._line.base) else "went on uncut"
        if count_of(request, "user") < count_of(before, "user") or _replies(request) < _replies(before):
            return "dropped the oldest turns"
        if count_of(request, "reasoning") < count_of(before, "reasoning"):
            return "sent it again without reasoning"
        return "went on"


def _turns(items: Sequence[Item]) -> int:
    return count_of(items, "user") + count_of(items, "pruned")


def _unanswered(items: Sequence[Item]) -> int:
    return count_of(items, "tool_call") - count_of(items, "tool_result")


def _replies(items: Sequence[Item]) -> int:
    """A reply's text and its tool calls count as one."""
    kinds = (item.kind in _REPLY_KINDS for item in items if item.kind != "reasoning")
    return sum(is_reply for is_reply, _ in groupby(kinds))


def _head_and_tail(base: Sequence[Item], kept: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """What stayed from before the first message that went, and what stayed from after it."""
    staying = {item.fingerprint for item in kept}
    said = [item for item in base if item.kind not in ("system", "reasoning", *_SUMMARIES)]
    head = list(takewhile(lambda item: item.fingerprint in staying, said))
    apart = {item.fingerprint for item in head}
    tail = [i for i in kept if i.kind not in ("system", "compaction") and i.fingerprint not in apart]
    # Where only the user's messages stay, the first of them is not a head.
    return ([], head + tail) if count_of(tail, "user") and not _replies(tail) else (head, tail)


def _summary_place(request: Sequence[Item], tail: Sequence[Item]) -> str:
    summary = max(_last_index([item.kind for item in request], kind) for kind in _SUMMARIES)
    if summary < 0 or not tail:
        return ""
    return "after" if tail[-1] in request[:summary] else "before"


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
