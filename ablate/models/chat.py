"""Chat Completions, as served by vLLM, llama.cpp, OpenRouter, DeepSeek, Gemini and others.

Each carries reasoning in its own fields. So a reply that has any is replayed exactly as it came, and one that
has none, or has had it discarded, is rebuilt from the standard fields alone.
"""

from collections.abc import Sequence
from itertools import groupby

import msgspec

from ablate.cards.traffic import Receipt, Stop, Usage
from ablate.config.model import ModelSpec
from ablate.episode.transcript import Message, Part, Reasoning, Text, ToolCall, ToolResult, Wire
from ablate.models.adapter import Body, Content, Encoded, Reply, Request, with_settings
from ablate.models.chat_stream import assemble
from ablate.models.failures import classify
from ablate.models.think_tags import split_thoughts
from ablate.models.transport import Transport

TEXT_REASONING_FIELDS = ("reasoning", "reasoning_content")
_REASONING_FIELDS = ("reasoning_details", "thinking_blocks", "extra_content", *TEXT_REASONING_FIELDS)
_STOPS: dict[str, Stop] = {"length": "cut_off", "content_filter": "refused"}
_FAILED_STOPS = ("error", "insufficient_system_resource")


class ChatAdapter:
    def __init__(self, spec: ModelSpec) -> None:
        import openai

        self._spec = spec
        self._transport = Transport(openai, openai.AsyncOpenAI, spec)

    def encode(self, message: Message) -> list[Wire]:
        if message.kind == "tool_results":
            results = (part for part in message.parts if isinstance(part, ToolResult))
            return [{"role": "tool", "tool_call_id": part.call_id, "content": part.text} for part in results]
        if message.kind != "reply":
            return [{"role": "system" if message.kind == "system" else "user", "content": message.text}]
        if whole := next((part.wire for part in message.parts if isinstance(part, Reasoning)), None):
            return [self._renamed(whole)]
        calls = [
            {
                "id": call.call_id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for call in message.tool_calls
        ]
        return [{"role": "assistant", "content": message.text, **({"tool_calls": calls} if calls else {})}]

    @staticmethod
    def describe(item: Wire) -> list[Content]:
        match item["role"]:
            case "assistant":
                reasoning, text = _reasoning_and_text(item)
                calls = (_tool_call(call) for call in item.get("tool_calls") or ())
                return [
                    *([Content("reasoning", reasoning)] if reasoning else []),
                    *([Content("assistant", text)] if text else []),
                    *(Content("tool_call", call.call_id + call.name + call.arguments) for call in calls),
                ]
            case "tool":
                return [Content("tool_result", item["tool_call_id"] + "".join(_texts(item)))]
            case role:
                return [Content("user" if role == "user" else "system", text) for text in _texts(item)]

    def body(self, request: Request, encoded: Sequence[Encoded]) -> Wire:
        spec = self._spec
        body: Wire = {
            "model": spec.name,
            "messages": _alternating(request.messages, encoded),
            spec.max_tokens_field or "max_tokens": spec.max_output_tokens,
            "stream": spec.stream,
        }
        if spec.stream:
            body["stream_options"] = {"include_usage": True}
        if spec.effort:
            body["reasoning_effort"] = spec.effort
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool.schema} for tool in request.tools]
            body["tool_choice"] = "auto" if request.may_call_tools else "none"
        return with_settings(body, spec)

    async def send(self, request: Request, body: Body) -> Reply:
        return await self._transport.post(
            "/chat/completions", body, seed=request.seed, assemble=assemble, parse=parse
        )

    async def close(self) -> None:
        await self._transport.close()

    def _renamed(self, reply: Wire) -> Wire:
        """For a server that reads reasoning under another name than it writes."""
        name = self._spec.reasoning_field
        return {name if name and key in TEXT_REASONING_FIELDS else key: value for key, value in reply.items()}


def _alternating(messages: Sequence[Message], encoded: Sequence[Encoded]) -> list[msgspec.Raw | Wire]:
    """Many chat templates refuse two user messages in a row, so those become parts of one."""
    items: list[msgspec.Raw | Wire] = []
    pairs = zip(messages, encoded, strict=True)
    for from_user, group in groupby(
        pairs, lambda pair: pair[0].kind not in ("system", "reply", "tool_results")
    ):
        run = list(group)
        if from_user and len(run) > 1:
            items.append({"role": "user", "content": [{"type": "text", "text": m.text} for m, _ in run]})
        else:
            items += [item for _, ready in run for item in ready.json]
    return items


def _texts(item: Wire) -> list[str]:
    content = item.get("content") or ""
    return [content] if isinstance(content, str) else [part.get("text") or "" for part in content]


def _reasoning_and_text(reply: Wire) -> tuple[str, str]:
    thoughts, text = split_thoughts("".join(_texts(reply)))
    fields = [
        holder.get(name) for holder in (reply, *(reply.get("tool_calls") or ())) for name in _REASONING_FIELDS
    ]
    found = [
        value if isinstance(value, str) else msgspec.json.encode(value).decode() for value in fields if value
    ]
    return "".join(dict.fromkeys([*found, thoughts])).strip(), text


def _tool_call(call: Wire) -> ToolCall:
    return ToolCall(call["id"], call["function"]["name"], call["function"].get("arguments") or "{}")


def parse(completion: Wire) -> Reply:
    usage = _usage(completion["usage"]) if completion.get("usage") else None
    choice = (completion.get("choices") or [{}])[0]
    if (
        error := completion.get("error")
        or choice.get("error")
        or choice.get("finish_reason") in _FAILED_STOPS
    ):
        failure = classify(error if error is not True else "The provider failed in mid-reply.")
        failure.usage = usage
        raise failure
    reply = {key: value for key, value in choice["message"].items() if value not in (None, [])}
    reply = {**reply, "role": "assistant", "content": reply.get("content", "")}
    reasoning, text = _reasoning_and_text(reply)
    parts: list[Part] = [Reasoning(reply)] if reasoning else []
    parts += [Text(text)] if text else []
    parts += map(_tool_call, reply.get("tool_calls", ()))
    receipt = Receipt(
        model=completion.get("model") or "",
        stop="refused" if reply.get("refusal") else _STOPS.get(choice.get("finish_reason") or "", "complete"),
        usage=usage,
        context_tokens=usage.input_tokens if usage else None,
    )
    return Reply(tuple(parts), receipt)


def _usage(usage: Wire) -> Usage:
    prompt, completion = usage["prompt_tokens"], usage["completion_tokens"]
    cache = usage.get("prompt_tokens_details") or {}
    # Some servers count thoughts only in the total.
    output = max(completion, (usage.get("total_tokens") or 0) - prompt)
    return Usage(
        input_tokens=prompt,
        cached_tokens=cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0,
        cache_write_tokens=cache.get("cache_write_tokens") or 0,
        output_tokens=output,
        reasoning_tokens=(usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        or output - completion,
    )
