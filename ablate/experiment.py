"""A whole experiment, from overrides to results."""

import asyncio
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ablate.config.grid import load_design
from ablate.environment import load_environment
from ablate.runner.prepare import check_access, prepare
from ablate.runner.progress import Watcher
from ablate.runner.run import run_session
from ablate.runner.session import open_session

if TYPE_CHECKING:
    from ablate.reporting.results import Results


def run_experiment(
    overrides: Sequence[str], watcher: Watcher | None = None, warn: Callable[[str], None] = warnings.warn
) -> "Results":
    watcher = watcher or Watcher()
    load_environment()
    design = load_design(overrides)
    check_access(design)
    with open_session(prepare(design)) as session:
        watcher.started(session.manifest, session.progress)
        asyncio.run(run_session(session, watcher.update))
        watcher.finished(session.progress)

        # Only now, so that pandas and MLflow do not delay the first call.
        from ablate.reporting.outputs import write_outputs

        return write_outputs(design.folder, warn)
