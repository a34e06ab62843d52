"""Plays a session's episodes, so many at a time, in scheduled order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ablate.episode.caller import Connection
from ablate.episode.records import Ending
from ablate.runner.clearance import clear_cells
from ablate.runner.endpoints import Endpoints
from ablate.runner.interrupts import on_interrupt
from ablate.runner.job import play
from ablate.runner.ledger import Ledger
from ablate.runner.progress import Progress
from ablate.runner.session import Session

_REFRESH_SECONDS = 0.2


async def run_session(session: Session, show: Callable[[Progress], None] = lambda progress: None) -> None:
    """Returns when every episode has an ending or the run is stopped."""
    async with Endpoints() as endpoints:
        ledger = Ledger(session.design.run.limits, session.progress.spent)
        if session.design.run.preflight:
            await clear_cells(session, endpoints, ledger)
        session.save()
        await _Run(session, endpoints, ledger, show).play_all()


class _Run:
    def __init__(
        self, session: Session, endpoints: Endpoints, ledger: Ledger, show: Callable[[Progress], None]
    ) -> None:
        self._spec = session.design.run
        self._queue = iter(session.jobs)
        self._progress = session.progress
        self._endpoints = endpoints
        self._ledger = ledger
        self._show = show

    async def play_all(self) -> None:
        workers = asyncio.gather(*(self._work() for _ in range(self._spec.concurrency)))
        with on_interrupt(lambda: self._ledger.halt(Ending.INTERRUPTED, ""), workers.cancel):
            while not workers.done():
                await asyncio.wait([workers], timeout=_REFRESH_SECONDS)
                self._refresh()
        with suppress(asyncio.CancelledError):
            await workers

    async def _work(self) -> None:
        while not self._ledger.stopped and (job := next(self._queue, None)):
            endpoint = self._endpoints.get(job.settings.model)
            connection = Connection(endpoint, self._ledger, self._spec.limits.retry_seconds)
            self._progress.endings[await play(job, connection, self._progress.count_action)] += 1

    def _refresh(self) -> None:
        progress, endpoints = self._progress, self._endpoints.opened.values()
        progress.spent = self._ledger.spent
        progress.simulated = any(endpoint.simulated for endpoint in endpoints)
        if stopped := self._ledger.stopped:
            progress.notice = (
                f"Stopping once the calls in flight are in. {stopped[1] or 'Ctrl-C again abandons them.'}"
            )
        else:
            progress.notice = next(
                (f"Retrying: {endpoint.trouble}" for endpoint in endpoints if endpoint.trouble), ""
            )
        # A terminal that has gone must not take the run with it.
        with suppress(OSError):
            self._show(progress)
