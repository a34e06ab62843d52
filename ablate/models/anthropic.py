"""Anthropic's Messages protocol."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence

import msgspec

from ablate.cards.traffic import FailureKind, Receipt, Stop, Usage
from ablate.config.model import ModelSpec
from ablate.episode.transcript import Compaction, Message, Part, Reasoning, Text, ToolCall, ToolResult, Wire
from ablate.models.adapter import Body, CallError, Content, Encoded, Reply, Request, with_settings
from ablate.models.transport import Transport, cut_stream

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_COMPACTION_BETA = "compact-2026-09-04"
_THINKING = ("thinking", "redacted_thinking")
_STOPS: dict[str, Stop] = {
    "end_turn": "complete",
    "stop_sequence": "complete",
    "tool_use": "complete",
    "compaction": "complete",
    "refusal": "refused",
}
_FAILED_STOPS: dict[str, tuple[FailureKind, str]] = {
    "model_context_window_exceeded": ("overflow", "The reply ran into the end of the model's window."),
    "server_timeout": ("transient", "The server ran out of time in mid-reply."),
}
# For each kind of delta that adds text, the field that it adds to.
_GROWING = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class AnthropicAdapter:
    def __init__(self, spec: ModelSpec) -> None:
        import anthropic

        self._spec = spec
        self._transport = Transport(anthropic, anthropic.AsyncAnthropic, spec)
        self._path = "/messages" if (spec.base_url or "").rstrip("/").endswith("/v1") else "/v1/messages"

    def encode(self, message: Message) -> list[Wire]:
        if message.kind == "system":
            return [{"type": "text", "text": message.text}]
        # The server refuses an empty text block, even one that it sent.
        blocks = [_block(part) for part in message.parts if not isinstance(part, Text) or part.text.strip()]
        return (
            [{"role": "assistant" if message.kind == "reply" else "user", "content": blocks}]
            if blocks
            else []
        )

    @staticmethod
    def describe(item: Wire) -> list[Content]:
        role, content = item.get("role", "system"), item.get("content", [item])
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return [_content(block, role) for block in blocks]

    def body(self, request: Request, encoded: Sequence[Encoded]) -> Wire:
        spec = self._spec
        has_system = request.messages[0].kind == "system"
        body: Wire = {
            "model": spec.name,
            "max_tokens": spec.max_output_tokens,
            "messages": [item for message in encoded[has_system:] for item in message.json],
            "stream": spec.stream,
        }
        if has_system:
            body["system"] = encoded[0].json
        if spec.effort:
            body["output_config"] = {"effort": spec.effort}
        if spec.thinking:
            # Stale thinking is stripped on our side, so a mismatch is a surprise and must not pass quietly.
            binds = spec.cut_voids_reasoning and spec.thinking.get("type") in ("adaptive", "enabled")
            binding = {"block_binding": {"prefix_mismatch_behavior": "error"}} if binds else {}
            body["thinking"] = binding | spec.thinking
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
            body["tool_choice"] = {"type": "auto" if request.may_call_tools else "none"}
        if request.compact_now:
            body["compaction"] = {"type": "summarize"}
        return with_settings(body, spec)

    async def send(self, request: Request, body: Body) -> Reply:
        # The binding beta is what makes the server report the thinking that it drops.
        betas = [_BINDING_BETA, *(self._spec.betas or ())]
        if request.compact_now or any(message.has(Compaction) for message in request.messages[:2]):
            betas.append(_COMPACTION_BETA)
        headers = (("anthropic-beta", ",".join(betas)),)
        return await self._transport.post(
            self._path, body, seed=request.seed, assemble=assemble, parse=parse, headers=headers
        )

    async def close(self) -> None:
        await self._transport.close()


def _block(part: Part) -> Wire:
    if isinstance(part, ToolResult):
        return {"type": "tool_result", "tool_use_id": part.call_id, "content": part.text}
    if isinstance(part, Text) and part.wire is None:
        return {"type": "text", "text": part.text}
    assert part.wire
    return part.wire


def _content(block: Wire, role: str) -> Content:
    match block["type"]:
        case "thinking" | "redacted_thinking":
            return Content(
                "reasoning", block.get("signature") or block.get("data") or block.get("thinking", "")
            )
        case "compaction":
            return Content("compaction", block.get("content") or "")
        case "tool_use":
            return Content("tool_call", block["id"] + block["name"] + _json(block["input"]))
        case "tool_result":
            result = block.get("content", "")
            return Content(
                "tool_result", block["tool_use_id"] + (result if isinstance(result, str) else _json(result))
            )
        case _ if role == "assistant":
            return Content("assistant", block.get("text", ""))
        case _:
            return Content("user" if role == "user" else "system", block.get("text", ""))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


async def assemble(events: AsyncIterator[Wire]) -> Wire:
    message: Wire = {}
    blocks: dict[int, Wire] = {}
    pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    finished = False
    async for event in events:
        match event["type"]:
            case "message_start":
                message = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta" if field := _GROWING.get(event["delta"]["type"]):
                pieces[event["index"]][field].append(event["delta"][field])
            case "content_block_delta" if event["delta"]["type"] in ("signature_delta", "compaction_delta"):
                blocks[event["index"]] |= {
                    key: value for key, value in event["delta"].items() if key != "type"
                }
            case "content_block_stop" if event.get("incomplete"):
                del blocks[event["index"]]
            case "message_delta":
                # Counts are totals so far, and one that is left out stands as it was.
                usage = (message.get("usage") or {}) | _without_nulls(event.get("usage") or {})
                message |= _without_nulls(event["delta"]) | {"usage": usage}
                message |= _without_nulls({"input_transformations": event.get("input_transformations")})
            case "message_stop":
                finished = True
    if not (finished and message.get("stop_reason")):
        raise cut_stream()
    whole = [_completed(block, pieces[index], message["stop_reason"]) for index, block in blocks.items()]
    return {**message, "content": whole}


def _completed(block: Wire, pieces: dict[str, list[str]], stop_reason: str) -> Wire:
    # A reply that stopped early may have left its arguments half written, and they are never used.
    if (arguments := "".join(pieces.pop("partial_json", ()))) and _STOPS.get(stop_reason) == "complete":
        block["input"] = msgspec.json.decode(arguments)
    return block | {field: (block.get(field) or "") + "".join(texts) for field, texts in pieces.items()}


def parse(message: Wire) -> Reply:
    usage, context_tokens = _billed(message.get("usage") or {})
    if failed := _FAILED_STOPS.get(message["stop_reason"]):
        failure = CallError(*failed, maybe_billed=True)
        failure.usage = usage
        raise failure
    changes = message.get("input_transformations")
    receipt = Receipt(
        model=message.get("model") or "",
        stop=_STOPS.get(message["stop_reason"], "cut_off"),
        usage=usage,
        context_tokens=context_tokens,
        removed=changes and [change["reason"] for change in changes if change["type"] == "thinking_dropped"],
    )
    # A compaction block with no content is a failed one, which the server would treat as absent.
    blocks = [block for block in message["content"] if block["type"] != "compaction" or block.get("content")]
    return Reply(tuple(_part(_without_nulls(block)) for block in blocks), receipt)


def _part(block: Wire) -> Part:
    if block["type"] in _THINKING:
        return Reasoning(block)
    if block["type"] == "compaction":
        return Compaction(block)
    if block["type"] == "tool_use":
        return ToolCall(block["id"], block["name"], _json(block["input"]), block)
    return Text(block.get("text", ""), block)


def _without_nulls(wire: Wire) -> Wire:
    return {key: value for key, value in wire.items() if value is not None}


def _billed(usage: Wire) -> tuple[Usage | None, int | None]:
    """All passes together, and the prompt's size in the last one that wrote the reply."""
    if usage.get("input_tokens") is None:
        return None, None
    passes = usage.get("iterations") or [usage]
    total = sum(map(_usage, passes), Usage())
    thinking = max(total.reasoning_tokens, _usage(usage).reasoning_tokens)
    replies = [_usage(each).input_tokens for each in passes if each.get("type", "message") == "message"]
    return msgspec.structs.replace(total, reasoning_tokens=thinking), replies[-1] if replies else None


def _usage(usage: Wire) -> Usage:
    read, written = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    return Usage(
        input_tokens=usage["input_tokens"] + read + written,
        cached_tokens=read,
        cache_write_tokens=written,
        output_tokens=usage["output_tokens"],
        reasoning_tokens=(usage.get("output_tokens_details") or {}).get("thinking_tokens") or 0,
    )
