"""Plays a session's episodes, so many at a time, in scheduled order."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ablate.episode.caller import Connection
from ablate.episode.records import Ending
from ablate.models.endpoint import Endpoint
from ablate.runner.endpoints import open_endpoints
from ablate.runner.job import Job, play
from ablate.runner.ledger import Ledger
from ablate.runner.progress import Progress
from ablate.runner.session import Session

_REFRESH_SECONDS = 0.2


async def run_session(session: Session, show: Callable[[Progress], None] = lambda progress: None) -> None:
    """Returns when every episode has an ending or the run is stopped."""
    run = _Run(session, show)
    async with open_endpoints(job.settings for job in session.jobs) as endpoints:
        session.save()
        await run.play_all(endpoints)


class _Run:
    def __init__(self, session: Session, show: Callable[[Progress], None]) -> None:
        self._spec = session.design.run
        self._queue = iter(session.jobs)
        self._progress = session.progress
        self._show = show
        self._ledger = Ledger(self._spec.limits, session.progress.spent)

    async def play_all(self, endpoints: dict[str, Endpoint]) -> None:
        workers = asyncio.gather(*(self._work(endpoints) for _ in range(self._spec.concurrency)))
        with self._handling_interrupts(workers):
            while not workers.done():
                await asyncio.wait([workers], timeout=_REFRESH_SECONDS)
                self._refresh(endpoints)
        with suppress(asyncio.CancelledError):
            await workers

    async def _work(self, endpoints: dict[str, Endpoint]) -> None:
        while not self._ledger.stopped and (job := next(self._queue, None)):
            self._progress.playing += 1
            try:
                self._progress.endings[await self._play(job, endpoints[job.settings.fingerprint])] += 1
            finally:
                self._progress.playing -= 1

    async def _play(self, job: Job, endpoint: Endpoint) -> Ending:
        connection = Connection(endpoint, self._ledger, self._spec.limits.retry_seconds)
        return await play(job, connection, self._progress.count_action)

    def _refresh(self, endpoints: dict[str, Endpoint]) -> None:
        progress, stopped = self._progress, self._ledger.stopped
        progress.spent = self._ledger.spent
        progress.simulated = any(endpoint.simulated for endpoint in endpoints.values())
        trouble = next((endpoint.trouble for endpoint in endpoints.values() if endpoint.trouble), None)
        progress.notice = f"Stopping: {stopped[1]}" if stopped else f"Retrying: {trouble}" if trouble else ""
        self._show(progress)

    @contextmanager
    def _handling_interrupts(self, workers: asyncio.Future[list[None]]) -> Iterator[None]:
        def interrupt() -> None:
            if self._ledger.stopped:
                workers.cancel()
            self._ledger.halt(
                Ending.INTERRUPTED, "Calls in flight are finishing. Ctrl-C again abandons them."
            )

        loop = asyncio.get_running_loop()
        signals = (
            (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        )
        earlier = {
            number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(interrupt))
            for number in signals
        }
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)
