"""Runs the preflight for each model whose cells have not passed it. Its calls are journalled and capped too."""

import time
import uuid
from collections import defaultdict

from ablate.cards.declaration import Declaration
from ablate.config.specs import Settings
from ablate.episode.caller import Allowance, Caller, Connection
from ablate.episode.journal import Journal, forget_private
from ablate.episode.records import JOURNAL_VERSION, EpisodeStoppedError, Start
from ablate.errors import UsageError
from ablate.runner.endpoints import Endpoints
from ablate.runner.preflight import Preflight
from ablate.runner.session import Session

# Someone is watching at the start, and should hear of a wrong address at once.
_LONGEST_RETRY = 10.0


async def clear_cells(session: Session, endpoints: Endpoints, allowance: Allowance) -> None:
    """Adds the cells that pass to the session's manifest. Raises UsageError if one does not."""
    waiting = {job.settings.fingerprint: job.settings for job in session.jobs}
    for cell in session.manifest.cells:
        # A server that does not say what it used may have been changed since, so its proof lapses.
        settings = waiting.get(cell.fingerprint)
        if settings and cell.declaration["retains_reasoning"] and not settings.model.reasoning_context:
            session.manifest.preflight.pop(cell.fingerprint, None)
    if not session.design.run.preflight:
        return
    groups: dict[tuple[str, bool], dict[str, Declaration]] = defaultdict(dict)
    for cell in session.manifest.cells:
        if (settings := waiting.get(cell.fingerprint)) and cell.fingerprint not in session.manifest.preflight:
            with_tools = settings.tools != "none" or bool(settings.memory.build().tools())
            groups[settings.model.model_dump_json(), with_tools][cell.fingerprint] = Declaration(
                **cell.declaration
            )
    for (_, with_tools), cells in groups.items():
        proven = await _check(session, endpoints, allowance, waiting[next(iter(cells))], cells, with_tools)
        session.manifest.preflight.update(dict.fromkeys(cells, proven))


async def _check(
    session: Session,
    endpoints: Endpoints,
    allowance: Allowance,
    settings: Settings,
    cells: dict[str, Declaration],
    with_tools: bool,
) -> bool:
    key = uuid.uuid4().hex[:10]
    path = session.design.folder / "journals" / "preflight" / f"{key}.jsonl"
    journal = Journal(path, Start(JOURNAL_VERSION, {"model.name": settings.model.name}, None, 0, time.time()))
    patience = min(_LONGEST_RETRY, session.design.run.limits.retry_seconds)
    preflight = Preflight(
        settings.model,
        lambda spec: Caller(Connection(endpoints.get(spec), allowance, patience), journal),
        key,
        with_tools,
    )
    try:
        return await preflight.check(list(cells.values()))
    except EpisodeStoppedError as stop:
        raise UsageError(f"The preflight of {settings.model.name} failed: {stop.detail}") from None
    finally:
        forget_private(path)
