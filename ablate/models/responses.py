"""OpenAI's Responses protocol, replayed in full on every call."""

from collections.abc import AsyncIterator, Sequence
from itertools import groupby

from ablate.cards.traffic import Receipt, Stop, Usage
from ablate.config.model import ModelSpec
from ablate.episode.transcript import Compaction, Message, Part, Reasoning, Text, ToolCall, ToolResult, Wire
from ablate.models.adapter import Body, Content, Encoded, Reply, Request, with_settings
from ablate.models.failures import classify
from ablate.models.think_tags import split_thoughts
from ablate.models.transport import Transport, cut_stream

_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesAdapter:
    def __init__(self, spec: ModelSpec) -> None:
        import openai

        self._spec = spec
        self._transport = Transport(openai, openai.AsyncOpenAI, spec)

    def encode(self, message: Message) -> list[Wire]:
        if message.kind != "reply":
            # Not `instructions`, which newer models render after the input and never cache.
            role = "developer" if message.kind == "system" else "user"
            return [_input_item(part, role) for part in message.parts]
        items = [part.wire for part in message.parts if not isinstance(part, ToolResult) and part.wire]
        if message.has(Reasoning):
            # A message with inline thoughts is held twice, whole and then without them. The first is sent.
            return [next(same) for _, same in groupby(items, lambda item: item.get("id") or id(item))]
        # An id ties its item to the reasoning that came with it, and is refused without that reasoning.
        return [_detached(item) for item in items]

    @staticmethod
    def describe(item: Wire) -> list[Content]:
        match item.get("type", "message"), item.get("role"):
            case "reasoning", _:
                return [Content("reasoning", item.get("encrypted_content") or str(item.get("content")))]
            case "compaction", _:
                return [Content("compaction", item["encrypted_content"])]
            case "function_call", _:
                return [Content("tool_call", item["call_id"] + item["name"] + item["arguments"])]
            case "function_call_output", _:
                return [Content("tool_result", item["call_id"] + item["output"])]
            case "message", "developer" | "system":
                return [Content("system", _text(item))]
            case "message", "user":
                return [Content("user", _text(item))]
            case _:
                thoughts, text = split_thoughts(_text(item))
                return [*([Content("reasoning", thoughts)] if thoughts else []), Content("assistant", text)]

    def body(self, request: Request, encoded: Sequence[Encoded]) -> Wire:
        spec = self._spec
        reasoning = {"effort": spec.effort} if spec.effort else {}
        if spec.reasoning_context:
            reasoning["context"] = "all_turns" if request.use_earlier_reasoning else "current_turn"
        body: Wire = {
            "model": spec.name,
            "input": [item for message in encoded for item in message.json],
            "store": False,
            "include": ["reasoning.encrypted_content"],
            "max_output_tokens": spec.max_output_tokens,
            "prompt_cache_key": request.cache_key,
            "stream": spec.stream,
        }
        if reasoning:
            body["reasoning"] = reasoning
        if request.tools:
            body["tools"] = [{"type": "function", "strict": False, **tool.schema} for tool in request.tools]
            body["tool_choice"] = "auto" if request.may_call_tools else "none"
        if request.compact_above:
            body["context_management"] = [{"type": "compaction", "compact_threshold": request.compact_above}]
        return with_settings(body, spec)

    async def send(self, request: Request, body: Body) -> Reply:
        return await self._transport.post(
            "/responses", body, seed=request.seed, assemble=assemble, parse=parse
        )

    async def close(self) -> None:
        await self._transport.close()


def _input_item(part: Part, role: str) -> Wire:
    if isinstance(part, ToolResult):
        return {"type": "function_call_output", "call_id": part.call_id, "output": part.text}
    assert isinstance(part, Text)
    return {"role": role, "content": part.text}


def _detached(item: Wire) -> Wire:
    if item["type"] == "message":
        phase = {"phase": item["phase"]} if item.get("phase") else {}
        return {"type": "message", "role": "assistant", "content": _text(item), **phase}
    return item if item["type"] == "compaction" else _without(item, "id")


def _without(item: Wire, unwanted: str) -> Wire:
    return {key: value for key, value in item.items() if key != unwanted}


def _text(item: Wire) -> str:
    content = item.get("content") or ""
    return content if isinstance(content, str) else "".join(block.get("text") or "" for block in content)


async def assemble(events: AsyncIterator[Wire]) -> Wire:
    items: list[Wire] = []
    response: Wire | None = None
    async for event in events:
        if event["type"] == "response.output_item.done":
            items.append(event["item"])
        elif event["type"] in _FINAL_EVENTS:
            response = event["response"]
    if response is None:
        raise cut_stream()
    return {**response, "output": items or response.get("output") or []}


def parse(response: Wire) -> Reply:
    usage = _usage(response["usage"]) if response.get("usage") else None
    if response.get("error") or response.get("status") in ("failed", "cancelled"):
        failure = classify(response.get("error") or "The response failed, with no reason given.")
        failure.usage = usage
        raise failure
    removals = response.get("input_transformations")
    receipt = Receipt(
        model=response.get("model") or "",
        stop=_stop(response),
        usage=usage,
        context_tokens=usage.input_tokens if usage else None,
        reasoning_mode=(response.get("reasoning") or {}).get("context"),
        removed=None if removals is None else [removal["reason"] for removal in removals],
    )
    return Reply(tuple(part for item in response["output"] for part in _parts(item)), receipt)


def _parts(item: Wire) -> list[Part]:
    match item["type"]:
        case "reasoning":
            return [Reasoning(item)]
        case "compaction":
            return [Compaction(_without(item, "created_by"))]
        case "function_call":
            return [ToolCall(item["call_id"], item["name"], item["arguments"], item)]
    thoughts, text = split_thoughts(_text(item))
    if not thoughts:
        return [Text(text, item)]
    visible = {**item, "content": [{"type": "output_text", "text": text, "annotations": []}]}
    return [Reasoning(item), Text(text, visible)]


def _stop(response: Wire) -> Stop:
    messages = (item for item in response["output"] if item["type"] == "message")
    refused = any(block.get("type") == "refusal" for item in messages for block in item["content"])
    if refused or (response.get("incomplete_details") or {}).get("reason") == "content_filter":
        return "refused"
    return "cut_off" if response.get("status") == "incomplete" else "complete"


def _usage(usage: Wire) -> Usage:
    cache = usage.get("input_tokens_details") or {}
    return Usage(
        input_tokens=usage["input_tokens"],
        cached_tokens=cache.get("cached_tokens") or 0,
        cache_write_tokens=cache.get("cache_write_tokens") or 0,
        output_tokens=usage["output_tokens"],
        reasoning_tokens=(usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0,
    )
