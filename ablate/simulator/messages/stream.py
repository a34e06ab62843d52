"""A finished message, retold as the sequence of events that would have built it."""

from collections.abc import Iterator

import msgspec

from ablate.simulator.wire import Json, named_event, pieces

_STOP_KEYS = ("stop_reason", "stop_sequence", "stop_details")
_LATE_USAGE = ("iterations", "output_tokens_details")
_EARLY_USAGE = ("cache_creation", "service_tier")


def events(message: Json) -> list[bytes]:
    usage = message["usage"]
    early = {key: usage[key] for key in usage if key not in _LATE_USAGE}
    early["output_tokens"] = min(1, usage["output_tokens"])
    started = message | dict.fromkeys(_STOP_KEYS) | {"content": [], "usage": early}
    sequence: list[Json] = [{"type": "message_start", "message": started}, {"type": "ping"}]
    for index, block in enumerate(message["content"]):
        sequence += _block_events(index, block)
    ending = {
        "type": "message_delta",
        "delta": {key: message[key] for key in _STOP_KEYS},
        "usage": {key: usage[key] for key in usage if key not in _EARLY_USAGE},
    }
    return [*map(named_event, sequence), named_event(ending) + named_event({"type": "message_stop"})]


def _block_events(index: int, block: Json) -> Iterator[Json]:
    blank: Json = {}
    deltas: list[Json] = []
    if block["type"] == "text":
        blank, deltas = {"text": ""}, _deltas("text_delta", "text", block["text"])
    elif block["type"] == "thinking":
        blank = {"thinking": "", "signature": ""}
        deltas = _deltas("thinking_delta", "thinking", block["thinking"])
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    elif block["type"] == "tool_use":
        arguments = msgspec.json.encode(block["input"]).decode()
        blank, deltas = {"input": {}}, _deltas("input_json_delta", "partial_json", arguments)
    yield {"type": "content_block_start", "index": index, "content_block": block | blank}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def _deltas(kind: str, key: str, text: str) -> list[Json]:
    return [{"type": kind, key: piece} for piece in pieces(text)]
