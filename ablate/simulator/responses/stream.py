"""A finished response, retold as the sequence of events that would have built it."""

from collections.abc import Iterable, Iterator

from ablate.simulator.wire import Json, named_event, pieces

Event = tuple[str, Json]


def events(response: Json) -> list[bytes]:
    sequence = _opening(response)
    for index, item in enumerate(response["output"]):
        sequence += _item_events(index, item)
    return _encode([*sequence, (f"response.{response['status']}", {"response": response})])


def error_events(response: Json, fields: Json) -> list[bytes]:
    return _encode([*_opening(response), ("error", fields)])


def _encode(sequence: Iterable[Event]) -> list[bytes]:
    return [
        named_event(fields | {"type": kind, "sequence_number": number})
        for number, (kind, fields) in enumerate(sequence)
    ]


def _opening(response: Json) -> list[Event]:
    blank = dict.fromkeys(("usage", "error", "incomplete_details"))
    started = {"response": response | blank | {"status": "in_progress", "output": []}}
    return [("response.created", started), ("response.in_progress", started)]


def _item_events(index: int, item: Json) -> list[Event]:
    place = {"output_index": index, "item_id": item["id"]}
    unfinished: Json
    progress: list[Event] = []
    if item["type"] == "message":
        unfinished = {"status": "in_progress", "content": []}
        progress += _part_events(place | {"content_index": 0}, item["content"][0])
    elif item["type"] == "function_call":
        unfinished = {"status": "in_progress", "arguments": ""}
        progress += _deltas("response.function_call_arguments", place, "arguments", item["arguments"])
    elif item["type"] == "custom_tool_call":
        unfinished = {"status": "in_progress", "input": ""}
        progress += _deltas("response.custom_tool_call_input", place, "input", item["input"])
    else:
        # Only the finished item holds the whole blob.
        unfinished = {"encrypted_content": item["encrypted_content"][:16]}
        if item["type"] == "compaction":
            progress.append(("response.compaction.compacting", place))
    return [
        ("response.output_item.added", {"output_index": index, "item": item | unfinished}),
        *progress,
        ("response.output_item.done", {"output_index": index, "item": item}),
    ]


def _part_events(place: Json, part: Json) -> Iterator[Event]:
    key, extra = ("refusal", {}) if part["type"] == "refusal" else ("text", {"logprobs": list[Json]()})
    yield "response.content_part.added", place | {"part": part | {key: ""}}
    yield from _deltas(f"response.{part['type']}", place | extra, key, part[key])
    yield "response.content_part.done", place | {"part": part}


def _deltas(stem: str, place: Json, key: str, text: str) -> Iterator[Event]:
    for piece in pieces(text):
        yield f"{stem}.delta", place | {"delta": piece}
    yield f"{stem}.done", place | {key: text}
