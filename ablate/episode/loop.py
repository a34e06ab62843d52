"""The episode loop. It names no arm and no provider."""

from collections.abc import Callable

from ablate.episode.conversation import Conversation
from ablate.episode.journal import Journal, diverged
from ablate.episode.records import Ending, EpisodeStoppedError
from ablate.tasks.protocol import NoActionError, Step, Task

ATTEMPTS = 4


class Episode:
    def __init__(
        self,
        task: Task,
        conversation: Conversation,
        journal: Journal,
        max_actions: int | None,
        on_action: Callable[[], None],
    ) -> None:
        self._task = task
        self._conversation = conversation
        self._journal = journal
        self._max_actions = max_actions
        self._on_action = on_action
        self._actions = 0

    async def play(self) -> Ending:
        """Raises EpisodeStoppedError for the endings that come in the middle of a turn."""
        unseen = [self._record(await self._task.start())]
        while not (ending := self._ending(unseen[-1])):
            action = self._task.forced_action()
            if action is None:
                self._conversation.open_turn(self._task.render(unseen))
                unseen = []
                action = await self._decide()
            unseen.append(self._record(await self._task.act(action)))
            self._actions += 1
            self._on_action()
        return ending

    async def _decide(self) -> str:
        for _ in range(ATTEMPTS):
            reply, receipt = await self._conversation.ask()
            try:
                # A reply that was cut off may only have been weighing the last action that it names.
                if receipt.stop != "complete":
                    raise NoActionError("Your reply was cut short. Answer more briefly.")
                action = self._task.read_plan(reply.text)[0]
            except NoActionError as error:
                self._conversation.record("no_action", receipt.stop)
                self._conversation.notify(str(error))
            else:
                self._conversation.keep(reply)
                return action
        ending = Ending.REFUSED if receipt.stop == "refused" else Ending.NO_ACTION
        raise EpisodeStoppedError(ending, f"No action in {ATTEMPTS} replies.")

    def _record(self, step: Step) -> Step:
        # On a resume the journalled step stands, because a game's animation may differ from run to run.
        standing = self._journal.record(step)
        if (standing.action, standing.check) != (step.action, step.check):
            raise diverged(f"after {self._actions} actions the game is not in the state that it was in")
        return standing

    def _ending(self, step: Step) -> Ending | None:
        if step.ending:
            return Ending(step.ending)
        return Ending.ACTION_BUDGET if self._actions == self._max_actions else None
