"""What a wire protocol gives the server."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ablate.simulator.exchange import Call, Outcome, Rejection
from ablate.simulator.faults import Strikes

Json = dict[str, Any]


class Reply(NamedTuple):
    status: int
    body: Json
    events: list[bytes] | None = None
    """The server-sent events that carry the body, when it is streamed."""


class WireRequest(Protocol):
    """A request that has passed its protocol's rules, and can be answered in that protocol."""

    @property
    def call(self) -> Call: ...

    def reply(self, outcome: Outcome) -> Reply: ...

    def reject(self, rejection: Rejection, strikes: Strikes) -> Reply: ...


class Wire(NamedTuple):
    read: Callable[[bytes, int, str], WireRequest]
    """Takes the body, the seed and the encoding's name. Raises `Rejection`."""
    error: Callable[[Rejection], Reply]
