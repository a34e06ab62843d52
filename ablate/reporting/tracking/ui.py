"""MLflow's UI, served by this very process so that none can be left behind."""

import logging
import os
import socket
from collections.abc import Callable
from pathlib import Path

from ablate.errors import UsageError
from ablate.reporting.tracking.experiments import find_experiment
from ablate.reporting.tracking.store import QUIET_AND_OFFLINE, Location, connect, silenced
from ablate.reporting.tracking.view import view_link
from ablate.runner.manifest import has_manifest, load_manifest

_HOST = "127.0.0.1"
_USUAL_PORT = 5000


def show(place: Path, port: int | None, say: Callable[[str], None]) -> None:
    """`place` is a results folder, or one experiment in it. Serves until a signal ends it."""
    if has_manifest(place):
        location, folders = Location.of(place.resolve().parent), [place]
    else:
        location, folders = Location.of(place), sorted(filter(has_manifest, place.glob("*/")))
    if location.file and not location.file.is_file():
        advice = (
            f"Build it with `ablate report {folders[0]}`."
            if folders
            else "Start with `ablate run`, or name your results folder: `ablate ui DIR`."
        )
        raise UsageError(f"There is no MLflow store at {location}. {advice}")
    if location.is_server:
        say(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {location}")
        say(_links(location, folders, str(location)))
        return
    with _listen(port) as listener:
        links = _links(location, folders, f"http://{_HOST}:{listener.getsockname()[1]}")
        _serve(location, listener, lambda: say(f"{links}\nCtrl-C stops MLflow's UI."))


def _links(location: Location, folders: list[Path], base_url: str) -> str:
    lines = []
    with connect(location) as store:
        for folder in folders:
            manifest = load_manifest(folder)
            if experiment := find_experiment(store, manifest):
                lines.append(f"{manifest.name}\n  {view_link(base_url, experiment.experiment_id)}")
            else:
                lines.append(f"{manifest.name}\n  Not in MLflow yet. Run `ablate report {folder}`.")
    return "\n".join(lines) or f"MLflow: {base_url}"


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None


def _serve(location: Location, listener: socket.socket, ready: Callable[[], None]) -> None:
    import uvicorn

    os.environ.update(QUIET_AND_OFFLINE, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
    os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"
    from mlflow.server.constants import ARTIFACT_ROOT_ENV_VAR, BACKEND_STORE_URI_ENV_VAR

    os.environ[BACKEND_STORE_URI_ENV_VAR] = location.uri
    os.environ[ARTIFACT_ROOT_ENV_VAR] = location.artifacts.as_uri()
    config = uvicorn.Config("mlflow.server.fastapi_app:app", log_level="error", timeout_graceful_shutdown=2)
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    with silenced():
        config.load()
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    ready()
    uvicorn.Server(config).run([listener])
