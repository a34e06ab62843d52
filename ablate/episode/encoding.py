"""Encodes each message once, however many requests carry it."""

from collections.abc import Sequence

import msgspec

from ablate.cards.traffic import Item, ItemKind, fingerprint
from ablate.episode.transcript import Kind, Message
from ablate.models.adapter import Adapter, Encoded

_OWN_WORDS: dict[Kind, ItemKind] = {
    "summary": "summary",
    "memory": "memory",
    "notice": "notice",
    "pruned": "pruned",
}


def _to_json(value: object) -> bytes:
    # Copied, because msgspec leaves up to half as much again unused, and these are held for a long time.
    return bytes(memoryview(msgspec.json.encode(value)))


class Encoder:
    def __init__(self, adapter: Adapter) -> None:
        self._adapter = adapter
        self._cache: dict[Message, Encoded] = {}

    def encode(self, messages: Sequence[Message]) -> list[Encoded]:
        cache = self._cache
        return [
            cache.get(message) or cache.setdefault(message, self._encode(message)) for message in messages
        ]

    def keep_only(self, messages: Sequence[Message], encoded: Sequence[Encoded]) -> None:
        self._cache = dict(zip(messages, encoded, strict=True))

    def _encode(self, message: Message) -> Encoded:
        wire = self._adapter.encode(message)
        contents = [content for item in wire for content in self._adapter.describe(item)]
        thoughts = sum(kind == "reasoning" for kind, _ in contents)
        visible = sum(len(content) + 1 for kind, content in contents if kind != "reasoning")
        items = [
            Item(
                _OWN_WORDS.get(message.kind, kind),
                # With the turn, so that a board or a reply that comes again is still another item.
                fingerprint(f"{message.turn}:{content}"),
                message.reasoning_tokens // thoughts
                if kind == "reasoning"
                else message.tokens * (len(content) + 1) // visible,
            )
            for kind, content in contents
        ]
        return Encoded([msgspec.Raw(_to_json(item)) for item in wire], items)
