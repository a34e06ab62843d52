"""A few tiny calls that show, before a grid is paid for, whether its treatments can happen at all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from pydantic import BaseModel

from ablate.cards.declaration import Declaration
from ablate.cards.traffic import Purpose
from ablate.config.model import ModelSpec
from ablate.episode.caller import Answer, Caller
from ablate.episode.transcript import Compaction, Kind, Message, Reasoning, Text
from ablate.errors import UsageError
from ablate.models.adapter import CallError, Request
from ablate.models.chat import TEXT_REASONING_FIELDS
from ablate.tools import Tool

_SYSTEM = "Work each question out carefully, and reply with the number alone."
# Hard enough that a model which chooses when to think will think.
_QUESTIONS = (
    "How many whole numbers from 1 to 300 have digits that add up to a multiple of 7?",
    "In how many ways can a board of 3 by 8 squares be covered by dominoes?",
    "What is the sum of your answers so far?",
)
_SMALLEST_THRESHOLD = 1000
# Nothing that a summary would keep.
_PADDING = "This sentence is filler, and can be forgotten. " * 200


class _Nothing(BaseModel):
    pass


async def _unused(arguments: _Nothing) -> str:
    return ""


class Preflight:
    def __init__(
        self, spec: ModelSpec, connect: Callable[[ModelSpec], Caller], key: str, with_tools: bool
    ) -> None:
        """`with_tools` offers one, because some servers treat reasoning differently then."""
        self._spec = spec
        self._connect = connect
        self._caller = connect(spec)
        tools: list[Tool[Any]] = [Tool("wait", "Does nothing.", _Nothing, _unused)] if with_tools else []
        self._blank = Request((), True, key, 0, tools, may_call_tools=not tools)

    async def check(self, cells: Sequence[Declaration]) -> bool:
        """Raises UsageError with the setting that would work. True if token counts showed reasoning arriving."""
        retains = any(cell.retains_reasoning for cell in cells)
        methods = {cell.cut_method for cell in cells}
        self._blank = replace(self._blank, use_earlier_reasoning=retains)
        history = await self._turn([self._say("system", _SYSTEM)], 0, "answer")
        if retains and not history[-1].has(Reasoning):
            history = await self._turn(history, 1, "answer")
        if retains and not history[-1].has(Reasoning):
            self._refuse("it returned no reasoning, so retain would be inert", self._how_to_reason())
        question = self._say("observation", _QUESTIONS[-1])
        stripped = await self._without_reasoning(
            [*history, question], needed=not all(c.retains_reasoning for c in cells)
        )
        proven = retains and await self._check_replay([*history, question], stripped)
        retained_cuts = {cell.cut_method for cell in cells if cell.retains_reasoning} & {
            "truncation",
            "summary",
        }
        if retained_cuts and not self._spec.cut_voids_reasoning:
            await self._check_cut(history, proven)
        carried = history if retains else [message.without_reasoning() for message in history]
        if "summary" in methods:
            await self._check_summary(carried)
        if "native" in methods:
            await self._check_native(carried)
        return proven

    async def _turn(self, history: Sequence[Message], number: int, doing: str) -> list[Message]:
        asked = [*history, self._say("observation", _QUESTIONS[number])]
        reply, receipt = await self._must_ask(asked, doing, "Check model.name and its settings.")
        if receipt.stop == "refused" or not reply.text:
            self._refuse(f"it gave no answer ({receipt.stop})", "Raise model.max_output_tokens.")
        return [*asked, reply]

    async def _without_reasoning(self, messages: Sequence[Message], needed: bool) -> int | None:
        bare = [message.without_reasoning() for message in messages]
        if needed:
            advice = "Set reasoning=retain: discard is unsupported here."
            answer = await self._must_ask(
                bare, "go on without its reasoning", advice, use_earlier_reasoning=False
            )
            return answer.receipt.context_tokens
        return await self._size(bare, use_earlier_reasoning=False)

    async def _check_replay(self, messages: Sequence[Message], stripped: int | None) -> bool:
        _, receipt = await self._must_ask(messages, "take its reasoning back", "Set reasoning=discard.")
        if receipt.removed or receipt.reasoning_mode == "current_turn":
            reason = ", ".join(receipt.removed or ["it reports using the current turn only"])
            switch = (
                "Set model.reasoning_context=true, or use" if self._spec.reasoning_context is False else "Use"
            )
            self._refuse(f"replayed reasoning is withheld ({reason})", f"{switch} a model that keeps it.")
        if stripped is None or receipt.context_tokens is None:
            return False
        counted = _adds_reasoning(receipt.context_tokens, stripped, messages)
        if counted and not self._spec.counts_replayed_reasoning:
            self._refuse(
                "replayed reasoning would be counted twice", "Set model.counts_replayed_reasoning=true."
            )
        if not counted and self._spec.counts_replayed_reasoning:
            sizes = f"{receipt.context_tokens:,} prompt tokens with it and {stripped:,} without"
            self._refuse(
                f"replayed reasoning does not reach it ({sizes})", await self._remedy(messages, stripped)
            )
        return counted

    async def _remedy(self, messages: Sequence[Message], stripped: int) -> str:
        if self._spec.protocol == "responses":
            return "Set reasoning=discard or, if only the figure leaves it out, model.counts_replayed_reasoning=false."
        for settings, spec in self._variations():
            size = await self._size(messages, self._connect(spec))
            if size and _adds_reasoning(size, stripped, messages):
                return f"It does with {settings}."
        return "Set reasoning=discard, or use another model."

    def _variations(self) -> Iterator[tuple[str, ModelSpec]]:
        if self._spec.protocol != "chat":
            return
        preserving = {"request": self._spec.request | {"chat_template_kwargs": {"preserve_thinking": True}}}
        for template in ({}, preserving):
            for field in (None, *TEXT_REASONING_FIELDS):
                words = [f"model.reasoning_field={field}"] * bool(field)
                words += ["model.request.chat_template_kwargs.preserve_thinking=true"] * bool(template)
                if words:
                    yield (
                        " ".join(words),
                        self._spec.model_copy(update={**template, "reasoning_field": field}),
                    )

    async def _check_cut(self, history: Sequence[Message], counted: bool) -> None:
        longer = await self._turn(history, 1, "take its reasoning back")
        after_cut = [longer[0], *longer[-2:], self._say("observation", _QUESTIONS[-1])]
        doing, advice = "keep its reasoning after a cut", "Set model.cut_voids_reasoning=true."
        _, receipt = await self._must_ask(after_cut, doing, advice)
        missing = False
        if counted and receipt.context_tokens and longer[-1].has(Reasoning):
            stripped = await self._without_reasoning(after_cut, needed=False)
            missing = bool(stripped) and not _adds_reasoning(receipt.context_tokens, stripped or 0, after_cut)
        if receipt.removed or missing:
            self._refuse(f"it does not {doing}", advice)

    async def _check_summary(self, history: Sequence[Message]) -> None:
        request = [*history, self._say("notice", "Summarise this conversation in a sentence.")]
        reply, receipt = await self._must_ask(request, "summarise", "Use history=truncate.", "summary")
        if receipt.stop != "complete" or not reply.text.strip():
            self._refuse(f"it gave no summary ({receipt.stop})", "Use history=truncate.")

    async def _check_native(self, history: Sequence[Message]) -> None:
        advice = "Use history=compact."
        padded = [*history, self._say("observation", f"{_PADDING} {_QUESTIONS[1]}")]
        in_reply = self._spec.native_compaction == "in_reply"
        options = {"compact_above": _SMALLEST_THRESHOLD} if in_reply else {"compact_now": True}
        block, _ = await self._must_ask(padded, "compact", advice, "compaction", **options)
        if not block.has(Compaction):
            self._refuse("it returned no compaction", advice)
        reply, before = await self._must_ask(padded, "answer", advice)
        # On demand, a reply that follows what was compacted is kept, and its reasoning should stay valid.
        tail = [] if in_reply else [reply if self._blank.use_earlier_reasoning else reply.without_reasoning()]
        compacted = [history[0], self._caller.sizer.from_compaction(block), *tail]
        _, after = await self._must_ask(
            [*compacted, self._say("observation", _QUESTIONS[-1])], "take its compaction back", advice
        )
        if after.removed:
            self._refuse("it drops the reasoning that follows a compaction", "Set history.keep=0.")
        size = (after.context_tokens or 0) - self._caller.sizer.size(tail)
        if before.context_tokens and size >= before.context_tokens:
            self._refuse(
                f"its compaction freed no space ({before.context_tokens:,} tokens became {size:,})", advice
            )

    async def _must_ask(
        self, messages: Sequence[Message], doing: str, advice: str, purpose: Purpose = "act", **options: Any
    ) -> Answer:
        answer = await self._caller.ask_if_possible(
            replace(self._blank, messages=messages, **options), purpose, 0
        )
        if isinstance(answer, CallError):
            self._refuse(f"it would not {doing} ({answer.message})", advice)
        return answer

    async def _size(
        self, messages: Sequence[Message], caller: Caller | None = None, **options: Any
    ) -> int | None:
        request = replace(self._blank, messages=messages, **options)
        answer = await (caller or self._caller).ask_if_possible(request, "act", 0)
        return None if isinstance(answer, CallError) else answer.receipt.context_tokens

    def _say(self, kind: Kind, text: str) -> Message:
        return self._caller.sizer.message(kind, [Text(text)], 0)

    def _how_to_reason(self) -> str:
        switch = (
            "model.thinking"
            if self._spec.protocol == "anthropic" and not self._spec.thinking
            else "model.effort"
        )
        return f"Set reasoning=discard, or make it reason with {switch}. If it does in play, set preflight=false."

    def _refuse(self, problem: str, advice: str) -> NoReturn:
        raise UsageError(f"The preflight of {self._spec.name} failed: {problem}. {advice}")


def _adds_reasoning(size: int, stripped: int, messages: Sequence[Message]) -> bool:
    # A template can add a few tokens of empty tags, and a provider need not bill every reasoning token again.
    return size - stripped >= max(1, sum(message.reasoning_tokens for message in messages) / 3)
