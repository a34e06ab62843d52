"""The contract between an episode and a wire protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import msgspec

from ablate.cards.traffic import FailureKind, Item, ItemKind, Receipt, Usage
from ablate.config.model import ModelSpec
from ablate.episode.transcript import Message, Part, Wire
from ablate.tools import Tool


@dataclass(frozen=True)
class Request:
    messages: Sequence[Message]
    use_earlier_reasoning: bool
    cache_key: str
    seed: int
    tools: Sequence[Tool[Any]] = ()
    may_call_tools: bool = True
    """When false the tools are still sent, because changing them would void the cache and the reasoning."""
    compact_above: int | None = None
    """Lets the server add a compaction to its reply once the context passes this many tokens."""
    compact_now: bool = False
    """Asks for a compaction of the messages instead of a reply."""


class Reply(NamedTuple):
    parts: tuple[Part, ...]
    receipt: Receipt


class Content(NamedTuple):
    """One thing that a wire item shows the model."""

    kind: ItemKind
    content: str


class Encoded(NamedTuple):
    """A message made ready once, for every request that will carry it."""

    json: list[msgspec.Raw]
    items: list[Item]


class Body:
    """A request's JSON. It is let go once sent, or every call would hold a copy of its window while it waits."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._json = msgspec.json.encode(wire)
        self.size = len(self._json)

    def take(self) -> bytes:
        json, self._json = self._json, b""
        return json or msgspec.json.encode(self._wire)


class CallError(Exception):
    def __init__(
        self, kind: FailureKind, message: str, *, maybe_billed: bool = False, retry_after: float = 0.0
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message
        self.maybe_billed = maybe_billed
        self.retry_after = retry_after
        self.usage: Usage | None = None


class Adapter(Protocol):
    """Shared by every episode on one model."""

    def encode(self, message: Message) -> list[Wire]:
        """The message as it goes over the wire."""

    @staticmethod
    def describe(item: Wire) -> list[Content]:
        """What a wire item holds. Cards are built from this, not from what we meant to send."""

    def body(self, request: Request, encoded: Sequence[Encoded]) -> Wire:
        """The request body around the request's messages, which come already encoded."""

    async def send(self, request: Request, body: Body) -> Reply:
        """One attempt. Raises CallError."""

    async def close(self) -> None: ...


def with_settings(body: Wire, spec: ModelSpec) -> Wire:
    """`body` with a user's own request settings laid over it. A None removes a key."""
    # Left out, the tier is the project's own, which can cost twice what the cap would count.
    tier = {"service_tier": "default"} if "api.openai.com" in (spec.base_url or "") else {}
    return _merged(body | tier, spec.request)


def _merged(body: Wire, extra: Wire) -> Wire:
    result = dict(body)
    for key, value in extra.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(body.get(key), dict):
            result[key] = _merged(body[key], value)
        else:
            result[key] = value
    return result
