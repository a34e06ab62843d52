"""Asks the model for its next reply, cutting the history first where the policy says so."""

from collections.abc import Sequence
from dataclasses import replace

from ablate.conditions.history.protocol import HISTORY_LOSS, HistoryPolicy
from ablate.conditions.reasoning import ReasoningPolicy
from ablate.episode.caller import Answer, Caller
from ablate.episode.context import Context, Opening
from ablate.episode.journal import Journal
from ablate.episode.records import Ending, EpisodeStoppedError, Event, HistoryCut
from ablate.episode.transcript import Message, Reasoning, ToolResult
from ablate.models.adapter import CallError

_OVERFLOWS_PER_CALL = 3
_WINDOW_AFTER_OVERFLOW = 0.8


class Conversation:
    def __init__(
        self,
        context: Context,
        reasoning: ReasoningPolicy,
        history: HistoryPolicy,
        caller: Caller,
        journal: Journal,
    ) -> None:
        self.context = context
        self._reasoning = reasoning
        self._history = history
        self._caller = caller
        self._journal = journal

    def open_turn(self, opening: Opening) -> None:
        self.context.begin_turn(opening, self._reasoning.carry)

    def keep(self, reply: Message, results: Sequence[ToolResult] = ()) -> None:
        self.context.open.append(reply)
        if results:
            self.context.open.append(self._caller.sizer.message("tool_results", results, self.context.turn))

    def notify(self, text: str) -> None:
        self.context.open.append(self.context.message("notice", text))

    def record(self, name: str, detail: str = "") -> None:
        self._journal.record(Event(self.context.turn, name, detail))

    async def ask(self, may_call_tools: bool) -> Answer:
        """The reply joins the history only if it is then kept."""
        context, overflows = self.context, 0
        while True:
            try:
                await self._fit("provider_overflow" if overflows else None)
                request = replace(context.blank, messages=context.messages(), may_call_tools=may_call_tools)
                return await self._caller.ask(request, "act", context.turn)
            except CallError as error:
                if error.kind == "overflow":
                    overflows += 1
                    self._shrink_window(error, give_up=overflows > _OVERFLOWS_PER_CALL)
                else:
                    self._drop_rejected_reasoning(error)

    async def _fit(self, cause: str | None) -> None:
        context, spent, was_full = self.context, self._caller.spent, self.context.is_full
        if cut := await self._history.fit(context):
            tokens_before, turns_before = context.size(context.messages()), len(context.turns)
            context.apply(cut)
            self._journal.record(
                HistoryCut(
                    turn=context.turn,
                    method="summary" if cut.summary else "truncation",
                    trigger=cause or ("window" if was_full else "policy"),
                    outcome=cut.outcome,
                    tokens_before=tokens_before,
                    tokens_after=context.size(context.messages()),
                    turns_before=turns_before,
                    turns_after=len(context.turns),
                    cost=self._caller.spent - spent,
                )
            )
        may_be_over = cut or was_full or not context.turns
        if (
            may_be_over
            and self._history.claim.method
            and (size := context.size(context.messages())) > context.window
        ):
            raise EpisodeStoppedError(
                Ending.OVERFLOW, f"{size:,} tokens do not fit a window of {context.window:,}."
            )

    def _shrink_window(self, error: CallError, give_up: bool) -> None:
        context = self.context
        if give_up or not context.turns or not self._history.claim.method:
            raise EpisodeStoppedError(Ending.OVERFLOW, error.message)
        context.window = int(_WINDOW_AFTER_OVERFLOW * min(context.window, context.size(context.messages())))
        self.record(HISTORY_LOSS + "window_shrunk", f"to {context.window:,} tokens")

    def _drop_rejected_reasoning(self, error: CallError) -> None:
        """The provider does not say which blob it rejects, so all go. Later reasoning is kept as before."""
        if not any(message.has(Reasoning) for message in self.context.messages()):
            raise EpisodeStoppedError(Ending.PROVIDER_ERROR, error.message)
        self.context.drop_reasoning()
        self.record("reasoning_rejected")
