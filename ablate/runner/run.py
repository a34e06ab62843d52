"""Plays a session's episodes, so many at a time, in scheduled order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ablate.episode.caller import Connection
from ablate.episode.disk import ballast
from ablate.episode.records import Ending
from ablate.learning.order import AttemptOrder
from ablate.runner.clearance import clear_cells
from ablate.runner.endpoints import Endpoints
from ablate.runner.executor import Executor, open_executor
from ablate.runner.interrupts import on_interrupt
from ablate.runner.ledger import Ledger
from ablate.runner.progress import Progress
from ablate.runner.schedule import Schedule, Ticket
from ablate.runner.session import Session

_REFRESH_SECONDS = 0.2


async def run_session(session: Session, show: Callable[[Progress], None] = lambda progress: None) -> None:
    """Returns when every episode has an ending or the run is stopped."""
    async with open_executor(session) as executor, Endpoints() as endpoints:
        ledger = Ledger(session.design.run.limits, session.progress.spent)
        await clear_cells(session, endpoints, ledger)
        session.save()
        with ballast(session.design.folder, min(session.design.run.concurrency, len(session.jobs))):
            await _Run(session, executor, endpoints, ledger, show).play_all()
        if ledger.stopped:
            session.note_stop(*ledger.stopped)


class _Run:
    def __init__(
        self,
        session: Session,
        executor: Executor,
        endpoints: Endpoints,
        ledger: Ledger,
        show: Callable[[Progress], None],
    ) -> None:
        self._spec = session.design.run
        self._schedule = Schedule(session.blocks, ledger)
        self._order = AttemptOrder(session.jobs)
        self._progress = session.progress
        self._executor = executor
        self._endpoints = endpoints
        self._ledger = ledger
        self._show = show

    async def play_all(self) -> None:
        self._refresh()
        workers = asyncio.gather(*(self._work() for _ in range(self._spec.concurrency)))
        with on_interrupt(lambda: self._ledger.halt(Ending.INTERRUPTED, ""), workers.cancel):
            while not workers.done():
                await asyncio.wait([workers], timeout=_REFRESH_SECONDS)
                self._refresh()
        with suppress(asyncio.CancelledError):
            await workers

    async def _work(self) -> None:
        while ticket := await self._schedule.next_ticket():
            may_start = await self._order.may_start(ticket.job)
            ending = await self._play(ticket) if may_start else Ending.INTERRUPTED
            self._order.ended(ticket.job, ending)
            ticket.finish(ending)
            self._progress.endings[ending] += 1

    async def _play(self, ticket: Ticket) -> Ending:
        def count_action() -> None:
            self._progress.actions += 1
            ticket.block.actions += 1

        endpoint = self._endpoints.get(ticket.job.settings.model)
        return await self._executor(
            ticket.job, Connection(endpoint, ticket, self._spec.limits.retry_seconds), count_action
        )

    def _refresh(self) -> None:
        progress, endpoints = self._progress, self._endpoints.opened.values()
        if progress.stop_requested:
            self._ledger.halt(Ending.INTERRUPTED, "")
        progress.spent = self._ledger.spent
        progress.simulated |= any(endpoint.simulated for endpoint in endpoints)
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
