"""Opens one endpoint per distinct model, with a simulator behind those that have no server."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from ablate.config.specs import Settings
from ablate.models.endpoint import Endpoint
from ablate.simulator.behaviour import Behaviour
from ablate.simulator.process import simulator_process


@asynccontextmanager
async def open_endpoints(cells: Iterable[Settings]) -> AsyncIterator[dict[str, Endpoint]]:
    """Yields each cell's endpoint, by the cell's fingerprint."""
    simulators: dict[Behaviour, str] = {}
    by_model: dict[str, Endpoint] = {}
    by_cell: dict[str, Endpoint] = {}
    async with AsyncExitStack() as stack:
        for settings in cells:
            spec = settings.model
            if spec.base_url is None and spec.simulator:
                if spec.simulator not in simulators:
                    simulators[spec.simulator] = stack.enter_context(simulator_process(spec.simulator))
                spec = spec.model_copy(update={"base_url": simulators[spec.simulator]})
            if (key := spec.model_dump_json()) not in by_model:
                by_model[key] = Endpoint(spec)
                stack.push_async_callback(by_model[key].adapter.close)
            by_cell[settings.fingerprint] = by_model[key]
        yield by_cell
