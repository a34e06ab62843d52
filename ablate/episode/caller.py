"""Makes an episode's calls: within the cap, retried, journalled, and never paid for twice."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import msgspec

from ablate.cards.traffic import Failure, MainLine, Purpose, Receipt, Run
from ablate.episode.disk import DISK_FULL
from ablate.episode.encoding import Encoder
from ablate.episode.journal import Journal, diverged
from ablate.episode.records import Call, Cost, Ending, EpisodeStoppedError, Sending
from ablate.episode.sizing import Sizer
from ablate.episode.transcript import Message, Part, ToolCall
from ablate.models import prices
from ablate.models.adapter import Body, CallError, Reply, Request
from ablate.models.endpoint import Endpoint
from ablate.models.redact import redact
from ablate.models.transport import api_key


class Allowance(Protocol):
    """The run's say over every call. Once it stops, `reserve` and `sleep` raise EpisodeStoppedError."""

    async def reserve(self, worst: Cost) -> None: ...

    async def settle(self, worst: Cost, actual: Cost) -> None: ...

    async def sleep(self, seconds: float) -> None: ...

    async def stop(self, ending: Ending, detail: str) -> None:
        """Stops the whole run."""


@dataclass(frozen=True)
class Connection:
    endpoint: Endpoint
    allowance: Allowance
    retry_seconds: float


class Answer(NamedTuple):
    message: Message
    receipt: Receipt


class Caller:
    def __init__(self, connection: Connection, journal: Journal) -> None:
        self._endpoint = connection.endpoint
        self._allowance = connection.allowance
        self._retry_seconds = connection.retry_seconds
        self._journal = journal
        self._encoder = Encoder(self._endpoint.adapter)
        self._main_line = MainLine()
        self.sizer = Sizer(self._endpoint.spec)
        self.spent = Cost()
        """On answered calls, replayed ones included."""
        self.last_size = 0

    async def ask(self, request: Request, purpose: Purpose, turn: int) -> Answer:
        """Raises CallError when the request itself is at fault (an overflow, a bad blob)."""
        encoded = self._encoder.encode(request.messages)
        sent = self._main_line.compress([item for message in encoded for item in message.items])
        if purpose == "act":
            self._encoder.keep_only(request.messages, encoded)
        draft = Call(
            purpose=purpose,
            sent=sent,
            turn=turn,
            clock=0,
            cost=Cost(),
            size=self.sizer.size(request.messages),
            recalled=_recalled(request.messages) if purpose == "act" else "",
        )
        if recalled := self._journal.recall(Call):
            call, message = recalled, self._replay(recalled, sent)
        else:
            body = Body(self._endpoint.adapter.body(request, encoded))
            call, message = await self._send(request, body, draft)
        assert call.receipt
        if purpose != "recovery":
            self.spent += call.cost
        self._main_line.follow(call)
        if purpose == "act":
            if call.receipt.context_tokens:
                self.sizer.calibrate(
                    request.messages, call.receipt.context_tokens, call.receipt.removed or ()
                )
            self.last_size = call.receipt.context_tokens or draft.size
        return Answer(message, call.receipt)

    async def ask_if_possible(self, request: Request, purpose: Purpose, turn: int) -> Answer | CallError:
        """Any refusal of this request is returned. A bad key, an outage or the cap is still raised."""
        try:
            return await self.ask(request, purpose, turn)
        except CallError as error:
            return error
        except EpisodeStoppedError as stop:
            if isinstance(stop.__cause__, CallError) and stop.__cause__.kind == "rejected":
                return stop.__cause__
            raise

    def _replay(self, call: Call, sent: list[Run]) -> Message:
        if call.sent != sent:
            raise diverged(f"the request of turn {call.turn} would now differ from the one that was sent")
        if call.failure:
            raise CallError(call.failure.kind, call.failure.message)
        assert call.receipt
        return self.sizer.message("reply", self._journal.recall_reply(), call.turn, call.receipt.usage)

    async def _send(self, request: Request, body: Body, draft: Call) -> tuple[Call, Message]:
        # No tokenizer gives more than a token a byte, and our own figure covers what blobs stand for.
        most_tokens = max(body.size, draft.size + draft.size // 10)
        worst = prices.worst_cost(self._endpoint.spec, most_tokens)
        if request.compact_above:
            worst += worst  # The compaction is a second pass over the same context.
        first_failure = None
        for attempt in itertools.count(1):
            while pause := self._endpoint.pause():
                await self._allowance.sleep(pause)
            if self._journal.disk_was_full:
                await self._allowance.stop(Ending.INTERRUPTED, DISK_FULL)
            await self._allowance.reserve(worst)
            charged = Cost()
            try:
                self._journal.append(Sending(worst))
                charged = worst
                reply = await self._endpoint.adapter.send(request, body)
            except CallError as error:
                error.message = redact(error.message, request.messages, api_key(self._endpoint.spec))
                charged = self._journal_failure(draft, error, worst)
                failure = error
            else:
                self._endpoint.answered(reply.receipt)
                call, message = self._journal_reply(draft, reply, worst)
                charged = call.cost
                return call, message
            finally:
                await self._allowance.settle(worst, charged)
            first_failure = first_failure or time.monotonic()
            await self._wait_or_raise(failure, attempt, first_failure)
        raise AssertionError

    async def _wait_or_raise(self, error: CallError, attempt: int, since: float) -> None:
        if error.kind in ("overflow", "bad_blob"):
            raise error
        if error.kind == "transient":
            left = since + self._retry_seconds - time.monotonic()
            if left > max(0.0, error.retry_after):
                return await self._allowance.sleep(min(left, self._endpoint.failed(attempt, error)))
        # When nobody has had an answer for that long, every other episode would wait as long and fail too.
        if error.kind == "fatal" or (error.kind == "transient" and self._endpoint.last_answer < since):
            await self._allowance.stop(Ending.PROVIDER_ERROR, error.message)
        raise EpisodeStoppedError(Ending.PROVIDER_ERROR, error.message) from error

    def _journal_reply(self, draft: Call, reply: Reply, worst: Cost) -> tuple[Call, Message]:
        usage = reply.receipt.usage
        message = self.sizer.message("reply", reply.parts, draft.turn, usage)
        call = self._complete(
            draft,
            received=self._encoder.encode([message])[0].items,
            receipt=reply.receipt,
            cost=prices.cost(self._endpoint.spec, usage) if usage else worst,
            unmetered=usage is None,
            # A reply that was cut off can be all reasoning, with no tag yet to tell it by.
            text="" if reply.receipt.stop == "cut_off" else message.text,
            tool_calls=_public(reply.parts),
        )
        self._journal.append_reply(call, reply.parts)
        return call, message

    def _journal_failure(self, draft: Call, error: CallError, worst: Cost) -> Cost:
        unmetered = error.maybe_billed and error.usage is None
        cost = (
            prices.cost(self._endpoint.spec, error.usage) if error.usage else worst if unmetered else Cost()
        )
        failure = Failure(error.kind, error.message, error.usage)
        self._journal.append(self._complete(draft, failure=failure, cost=cost, unmetered=unmetered))
        return cost

    def _complete(self, draft: Call, **outcome: Any) -> Call:
        return msgspec.structs.replace(draft, clock=self._journal.clock, **outcome)


def _recalled(messages: Sequence[Message]) -> str:
    return messages[-1].text if messages[-1].kind == "memory" else ""


def _public(parts: Sequence[Part]) -> tuple[ToolCall, ...]:
    """Without the wire item, in which some providers put a reasoning signature."""
    calls = (part for part in parts if isinstance(part, ToolCall))
    return tuple(ToolCall(call.call_id, call.name, call.arguments) for call in calls)
