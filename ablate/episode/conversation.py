"""What the model is sent. It only ever grows, except where the history policy cuts it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ablate.cards.verdicts import HISTORY_LOSS
from ablate.conditions.history.protocol import Cut, HistoryPolicy
from ablate.conditions.reasoning import ReasoningPolicy
from ablate.episode.caller import Answer, Caller
from ablate.episode.journal import Journal
from ablate.episode.records import Cost, Ending, EpisodeStoppedError, Event, HistoryCut
from ablate.episode.sizing import trigger
from ablate.episode.transcript import Kind, Message, Reasoning, Text, Turn, flatten, without_reasoning
from ablate.models.adapter import CallError, Request

_REPAIRS_PER_CALL = 3
_WINDOW_AFTER_OVERFLOW = 0.8
_SUMMARY_HEADING = "Your summary of the conversation so far, whose oldest turns have been removed:\n\n"


class Conversation:
    """Also the `Context` that the history policy is given."""

    def __init__(
        self,
        instructions: str,
        reasoning: ReasoningPolicy,
        history: HistoryPolicy,
        window: int,
        caller: Caller,
        journal: Journal,
        blank: Request,
    ) -> None:
        self._reasoning = reasoning
        self._history = history
        self._caller = caller
        self._journal = journal
        self._blank = blank
        self.window = window
        self.turn = 0
        self.turns: list[Turn] = []
        self._open: list[Message] = []
        self._system = self._message("system", instructions)

    def open_turn(self, observation: str) -> None:
        if self._open:
            self.turns.append(self._reasoning.carry(tuple(self._open)))
        self.turn += 1
        self._open = [self._message("observation", observation)]

    def keep(self, message: Message) -> None:
        self._open.append(message)

    def notify(self, text: str) -> None:
        self.keep(self._message("notice", text))

    def record(self, name: str, detail: str = "") -> None:
        self._journal.record(Event(self.turn, name, detail))

    async def ask(self) -> Answer:
        """The model's next reply. It joins the history only if it is then kept."""
        cause, repairs = None, 0
        while True:
            try:
                await self._fit(cause)
                return await self._caller.ask(
                    replace(self._blank, messages=self._messages()), "act", self.turn
                )
            except CallError as error:
                repairs += 1
                if error.kind == "overflow":
                    self._shrink_window(error, give_up=repairs > _REPAIRS_PER_CALL)
                    cause = "provider_overflow"
                else:
                    self._drop_rejected_reasoning(error)

    @property
    def trigger(self) -> int:
        return trigger(self.window)

    @property
    def reserved(self) -> int:
        return self.size([self._system, *self._open])

    @property
    def is_full(self) -> bool:
        return bool(self.turns) and self.size(self._messages()) > self.trigger

    def size(self, messages: Iterable[Message]) -> int:
        return self._caller.sizer.size(messages)

    async def summarise(self, prompt: str) -> Message | None:
        # A prefix of what was sent last, so that the cache hits and retained reasoning stays valid.
        # What a very long last reply crowds out is the newest part, which the tail keeps anyway.
        earlier, question = [self._system, *flatten(self.turns)], self._message("notice", prompt)
        while len(earlier) > 1 and (earlier[-1].tool_calls or self.size([*earlier, question]) > self.window):
            earlier.pop()
        request = replace(self._blank, messages=[*earlier, question])
        reply, receipt = await self._caller.ask(request, "summary", self.turn)
        if receipt.stop == "complete" and reply.text.strip() and not reply.tool_calls:
            return self._message("summary", _SUMMARY_HEADING + reply.text.strip())
        self.record("summary_failed", "empty" if receipt.stop == "complete" else receipt.stop)
        return None

    def _messages(self) -> list[Message]:
        return [self._system, *flatten(self.turns), *self._open]

    def _message(self, kind: Kind, text: str) -> Message:
        return self._caller.sizer.message(kind, [Text(text)], self.turn)

    async def _fit(self, cause: str | None) -> None:
        spent = self._caller.spent
        if cut := await self._history.fit(self):
            self._apply(cut, cause or ("window" if self.is_full else "policy"), self._caller.spent - spent)
        if self._history.claim.method and (size := self.size(self._messages())) > self.window:
            raise EpisodeStoppedError(
                Ending.OVERFLOW, f"{size:,} tokens are left for a window of {self.window:,}."
            )

    def _apply(self, cut: Cut, cause: str, cost: Cost) -> None:
        tokens_before, turns_before = self.size(self._messages()), len(self.turns)
        self.turns = list(cut.turns)
        if cut.summary:
            self._open = [cut.summary, *(message for message in self._open if message.kind != "summary")]
        self._journal.record(
            HistoryCut(
                turn=self.turn,
                method="summary" if cut.summary else "truncation",
                trigger=cause,
                outcome=cut.outcome,
                tokens_before=tokens_before,
                tokens_after=self.size(self._messages()),
                turns_before=turns_before,
                turns_after=len(self.turns),
                cost=cost,
            )
        )

    def _shrink_window(self, error: CallError, give_up: bool) -> None:
        if give_up or not self.turns or not self._history.claim.method:
            raise EpisodeStoppedError(Ending.OVERFLOW, error.message)
        self.window = int(_WINDOW_AFTER_OVERFLOW * min(self.window, self.size(self._messages())))
        self.record(HISTORY_LOSS + "window_shrunk", f"to {self.window:,} tokens")

    def _drop_rejected_reasoning(self, error: CallError) -> None:
        """The provider does not say which blob it rejects, so all go. Later reasoning is kept as before."""
        if not _holds_reasoning(self._messages()):
            raise EpisodeStoppedError(Ending.PROVIDER_ERROR, error.message)
        self.turns = [without_reasoning(turn) for turn in self.turns]
        self._open = list(without_reasoning(tuple(self._open)))
        self.record("reasoning_rejected")


def _holds_reasoning(messages: Sequence[Message]) -> bool:
    return any(message.has(Reasoning) for message in messages)
