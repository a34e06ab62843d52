"""Sorts recorded calls into conversations, and shows each to an observer as our own runs do."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import count, takewhile
from typing import NamedTuple

from ablate.audit.recorder import Mark, Recorded, answered_in
from ablate.cards.evidence import Evidence
from ablate.cards.observer import Observer
from ablate.cards.traffic import Exchange, Item, ItemKind, MainLine, Purpose

_TOKENS_PER_ITEM = 4
_BLOB_BYTES_PER_TOKEN = 5
_USUAL_TOKENS_PER_BYTE = 0.25
_OPAQUE = ("reasoning", "compaction")
_VISIBLE = ("assistant", "tool_call")
_FROM_MODEL = (*_VISIBLE, *_OPAQUE)
# Far more than run at once, and few enough that sorting stays linear in the number of calls.
_LIVE_CONVERSATIONS = 256


class Findings(NamedTuple):
    evidence: Evidence
    side_calls: int
    """Titles, sub-agents and other calls with a system prompt of their own, which the card leaves out."""
    pasted: int
    """Calls that held earlier replies only as text inside a message."""


def observe(calls: Sequence[Recorded]) -> Findings:
    purposes = _purposes(calls)
    live: list[_Conversation] = []
    homes: dict[Recorded, _Conversation] = {}
    for call in calls:
        home = _home(call, purposes, live, homes) or _Conversation(call, purposes)
        homes[call] = home
        home.add(call)
        live = [*(other for other in live[-_LIVE_CONVERSATIONS:] if other is not home), home]
    everyone = {each: each.observer.finish() for each in dict.fromkeys(homes.values())}
    longest = max(everyone, key=lambda each: everyone[each].calls, default=None)
    main = {each: seen for each, seen in everyone.items() if longest and _alike(each.first, longest.first)}
    return Findings(
        Evidence.total(main.values()),
        sum(home not in main for home in homes.values()),
        sum(home in main and _is_pasted(call, purposes) for call, home in homes.items()),
    )


def _alike(one: Recorded, other: Recorded) -> bool:
    """The same system prompt or, with the same tools, one that shares half its words, as from game to game."""
    if one.system == other.system:
        return True
    ours, theirs = ([mark for mark in call.sent if mark.kind == "system"] for call in (one, other))
    if {mark.digest for mark in ours if not mark.words} != {mark.digest for mark in theirs if not mark.words}:
        return False
    return any(2 * len(a.words & b.words) >= len(a.words | b.words) for a in ours[:1] for b in theirs[:1])


def _holds_replies(call: Recorded) -> bool:
    return any(mark.kind in _FROM_MODEL for mark in call.sent)


def _is_pasted(call: Recorded, purposes: dict[Recorded, Purpose]) -> bool:
    if purposes[call] != "act" or _holds_replies(call):
        return False
    return any(purposes.get(source) == "act" for mark in call.sent for source in mark.quotes)


def _purposes(calls: Sequence[Recorded]) -> dict[Recorded, Purpose]:
    purposes: dict[Recorded, Purpose] = {}
    retried: dict[int, Purpose] = {}
    for call in reversed(calls):
        request = hash(tuple([mark.digest for mark in call.sent]))
        own: Purpose = "compaction" if call.compacts else "summary" if _is_summary(call) else "act"
        purposes[call] = retried[request] = own if call.received else retried.get(request, own)
    return purposes


def _is_summary(call: Recorded) -> bool:
    if call.continued or not call.sent:
        return False
    speaks, asks = call.sent[-1].speaks_of_summary, call.sent[-1].asks_for_summary
    if any(mark.kind == "tool_call" for mark in call.received) and not speaks:
        return False
    if call.quoted_at is not None:
        # A harness that sends its history as one message pastes every reply into the next.
        flat = call.quoted_by_peer and not _holds_replies(call)
        return asks if flat else speaks or call.quoted_at < call.size
    has_text = any(mark.kind == "assistant" for mark in call.received)
    return asks and _holds_replies(call) if has_text else speaks


def _home(
    call: Recorded,
    purposes: dict[Recorded, Purpose],
    live: list["_Conversation"],
    homes: dict[Recorded, "_Conversation"],
) -> "_Conversation | None":
    newest_first = live[::-1]
    if purposes[call] == "act":
        newest_first = [each for each in newest_first if None in (call.key, each.key) or each.key == call.key]
    said = {mark.digest for mark in call.sent if mark.kind != "system"}
    shares_a_reply = {mark.digest for mark in call.sent if mark.kind in _FROM_MODEL}
    answered = answered_in(call.sent)
    if related := [
        each
        for each in newest_first
        if each.last_message in answered or not each.digests.isdisjoint(shares_a_reply)
    ]:
        return max(
            related,
            key=lambda each: (
                each.last_reply <= said,
                each.last_message in answered,
                len(each.digests & said),
            ),
        )
    if purposes[call] != "act":
        return max(newest_first, key=lambda each: bool(each.replies), default=None)
    sources = [source for mark in call.sent for source in mark.quotes if purposes.get(source) == "summary"]
    if sources:
        return homes[sources[-1]]
    if _is_pasted(call, purposes):
        return None
    return next((each for each in newest_first if each.is_restarted_by(call, said)), None)


class _Conversation:
    def __init__(self, first: Recorded, purposes: dict[Recorded, Purpose]) -> None:
        self.observer = Observer()
        self.key = first.key
        self.first = first
        self.digests: set[int] = set()
        self.last_reply: set[int] = set()
        self.last_message: int | None = None
        self.replies = 0
        self._purposes = purposes
        self._line = MainLine()
        self._base: list[int] = []
        self._reply_at = 0
        self._unanswered: dict[tuple[int, int], Item] = {}
        self._blob_tokens: dict[int, int] = {}
        self._tokens_per_byte = _USUAL_TOKENS_PER_BYTE
        self._serial = count()

    def is_restarted_by(self, call: Recorded, said: set[int]) -> bool:
        """Whether a request that holds none of our replies is a retry, or a fresh start under our name."""
        retry = bool(self._unanswered) and any(digest in said for digest, _ in self._unanswered)
        return call.system == self.first.system and (retry or (call.key is not None and call.key == self.key))

    def add(self, call: Recorded) -> None:
        purpose = self._purposes[call]
        self._calibrate(call)
        carriers = {"the provider's own copy"} if call.state == "chained" else set()
        thoughts = {mark.carrier for mark in call.sent if mark.kind == "reasoning"}
        exchange = Exchange(
            purpose=purpose,
            sent=self._line.compress(self._identify(call.sent)),
            received=[self._item(mark, mark.kind) for mark in call.received],
            receipt=call.receipt,
            failure=call.failure,
            state=call.state,
            carriers=tuple(sorted(thoughts and (carriers or thoughts))),
        )
        self.observer.see(exchange)
        if call.exit_follows:
            self.observer.see_exit()
        self._line.follow(exchange)
        if purpose == "act" and call.receipt:
            self._base = [mark.digest for mark in (*call.sent, *call.received)]
            self.digests, self._unanswered = set(self._base), {}
            self.last_reply = {mark.digest for mark in call.received if mark.kind != "reasoning"}
            self.last_message = call.sent[-1].digest if call.sent else None
            self._reply_at = len(call.sent)
            self.replies += 1
        elif purpose == "compaction":
            self.digests |= {mark.digest for mark in call.received}

    def _calibrate(self, call: Recorded) -> None:
        """Sizes in bytes become the provider's tokens, by the last request that held nothing opaque."""
        if not call.receipt:
            return
        counted = call.receipt.context_tokens
        if counted and call.size and not any(mark.kind in _OPAQUE for mark in call.sent):
            self._tokens_per_byte = max(0, counted - _TOKENS_PER_ITEM * len(call.sent)) / call.size
        if usage := call.receipt.usage:
            kind = "compaction" if call.compacts else "reasoning"
            total = usage.output_tokens if call.compacts else usage.reasoning_tokens
            blobs = [mark for mark in call.received if mark.kind == kind]
            self._blob_tokens |= {mark.digest: total // len(blobs) for mark in blobs if total}

    def _identify(self, sent: list[Mark]) -> list[Item]:
        """Equal text is not the same message: a board or a reply can come again. Its place decides."""
        places = _align(self._base, sent)
        self._place_rewritten_reply(sent, places)
        repeats: Counter[int] = Counter()
        items = []
        for index, mark in enumerate(sent):
            if index in places:
                items.append(self._line.base[places[index]])
                continue
            repeats[mark.digest] += 1
            # Remembered until a reply comes, so that a retry is seen to be the same request.
            name = mark.digest, repeats[mark.digest]
            if name not in self._unanswered:
                self._unanswered[name] = self._item(mark, self._kind(mark, sent[index + 1 : index + 2]))
            items.append(self._unanswered[name])
        return items

    def _place_rewritten_reply(self, sent: list[Mark], places: dict[int, int]) -> None:
        """What stands where the last reply should is that reply, although it was clipped, parsed or added to."""
        base, taken = self._line.base, set(places.values())
        missing = [n for n in range(self._reply_at, len(base)) if n not in taken and base[n].kind in _VISIBLE]
        if not missing:
            return
        start = next((index + 1 for index, place in places.items() if place == self._reply_at - 1), len(sent))
        for index in takewhile(lambda n: sent[n].kind in _FROM_MODEL, range(start, len(sent))):
            if missing and index not in places and (kind := self._kind(sent[index], [])) in _VISIBLE:
                places[index] = place = next((n for n in missing if base[n].kind == kind), missing[-1])
                missing.remove(place)
                revised = Item(kind, base[place].fingerprint, self._item(sent[index], kind).tokens)
                if self._base[place] != sent[index].digest:
                    self.observer.see_rewritten(base[place], revised)
                    base[place], self._base[place] = revised, sent[index].digest

    def _kind(self, mark: Mark, following: list[Mark]) -> ItemKind:
        if any(self._purposes.get(source) == "summary" for source in mark.quotes):
            return "summary"
        # Several user messages in a row open one turn.
        return "notice" if mark.kind == "user" and following and following[0].kind == "user" else mark.kind

    def _item(self, mark: Mark, kind: ItemKind) -> Item:
        sealed = mark.kind in _OPAQUE and mark.carrier != "plain text"
        estimate = mark.size // _BLOB_BYTES_PER_TOKEN if sealed else round(mark.size * self._tokens_per_byte)
        tokens = self._blob_tokens.get(mark.digest, estimate) + _TOKENS_PER_ITEM
        return Item(kind, str(next(self._serial)), tokens)


def _align(base: list[int], sent: list[Mark]) -> dict[int, int]:
    """For each item of `sent` that comes from `base`, its place there."""
    pairs = zip(base, sent, strict=False)
    same = next((index for index, (old, new) in enumerate(pairs) if old != new.digest), len(base))
    if same == len(base) <= len(sent):
        return {index: index for index in range(same)}
    opening = sum(1 for _ in takewhile(lambda mark: mark.kind == "system", sent[:same]))
    # Backwards, so that of two equal turns the newer is the one that stayed. The last item is always new,
    # and instructions are left out because harnesses move them past the messages that they keep.
    old = range(len(base) - 1, opening - 1, -1)
    new = [index for index in range(len(sent) - 2, opening - 1, -1) if sent[index].kind != "system"]
    matcher = SequenceMatcher(None, [base[i] for i in old], [sent[i].digest for i in new], autojunk=False)
    return {index: index for index in range(opening)} | {
        new[there + step]: old[here + step]
        for here, there, size in matcher.get_matching_blocks()
        for step in range(size)
    }
