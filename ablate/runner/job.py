"""Builds one episode from its picklable description, and plays it to a typed ending."""

import asyncio
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ablate.config.specs import Settings
from ablate.episode.caller import Caller, Connection
from ablate.episode.conversation import Conversation
from ablate.episode.journal import Journal
from ablate.episode.loop import Episode
from ablate.episode.records import JOURNAL_VERSION, Ending, EpisodeStoppedError, Start
from ablate.errors import one_line
from ablate.models.adapter import Request
from ablate.tasks.protocol import Game, Suite, TaskError


@dataclass(frozen=True)
class Job:
    settings: Settings
    suite: Suite
    game: Game
    seed: int
    journal: Path
    cache_key: str
    """Its own, or it would ride on other cells' cached prompts."""


async def play(job: Job, connection: Connection, on_action: Callable[[], None]) -> Ending:
    start = Start(JOURNAL_VERSION, job.settings.treatment, job.game, job.seed, time.time())
    journal = Journal(job.journal, start, durable=job.settings.model.host != "loopback")
    try:
        ending, detail = await _episode(job, connection, journal, on_action).play(), ""
    except EpisodeStoppedError as stop:
        ending, detail = stop.ending, stop.detail
    except TaskError as error:
        ending, detail = Ending.TASK_ERROR, one_line(error)
    except asyncio.CancelledError:
        journal.end(Ending.INTERRUPTED)
        raise
    except Exception as error:
        # Most likely in a user's own arm. It must not take the other episodes down.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}"
        ending, detail = Ending.TASK_ERROR, f"{type(error).__name__} in {place}: {one_line(error)[:300]}"
    journal.end(ending, detail)
    return ending


def _episode(job: Job, connection: Connection, journal: Journal, on_action: Callable[[], None]) -> Episode:
    settings = job.settings
    task = job.suite.open(job.game, job.seed, settings.presentation)
    reasoning = settings.reasoning.build()
    conversation = Conversation(
        task.instructions,
        reasoning,
        settings.history.build(),
        settings.window,
        Caller(connection, journal),
        journal,
        Request((), reasoning.retains, job.cache_key, job.seed),
    )
    return Episode(task, conversation, journal, settings.max_actions, on_action)
