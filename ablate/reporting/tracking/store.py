"""Where MLflow's runs are kept, and a quiet connection to that place."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from unittest.mock import patch

from filelock import FileLock

from ablate.errors import UsageError, one_line

if TYPE_CHECKING:
    from mlflow import MlflowClient

QUIET_AND_OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # A run is marked complete only after its data has been stored.
    "MLFLOW_ENABLE_ASYNC_LOGGING": "false",
}
# MLflow's own defaults retry for minutes. The user's values for these variables win.
_FIRST_CONTACT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "4", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
_IN_CONTACT = {"MLFLOW_HTTP_REQUEST_TIMEOUT": "20", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1"}
_SQLITE = "sqlite:///"
_LONGEST_CAUSE = 160


class TrackingError(UsageError):
    """MLflow could not be read or written."""


@dataclass(frozen=True)
class Location:
    uri: str
    results_dir: Path

    @classmethod
    def of(cls, results_dir: Path) -> "Location":
        results_dir = results_dir.resolve()
        chosen = os.environ.get("MLFLOW_TRACKING_URI", "").strip()
        return cls(chosen or _sqlite_uri(results_dir / "mlflow.db"), results_dir)

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://", "databricks"))

    @property
    def file(self) -> Path | None:
        from sqlalchemy import make_url

        return Path(make_url(self.uri).database or "").resolve() if self.uri.startswith(_SQLITE) else None

    @property
    def artifacts(self) -> Path:
        """Unless a server keeps them."""
        return self.results_dir / "mlflow-artifacts"

    def __str__(self) -> str:
        return str(self.file or _without_credentials(self.uri))


@dataclass(frozen=True)
class Store:
    client: "MlflowClient"
    location: Location


@contextmanager
def connect(location: Location) -> Iterator[Store]:
    """Any failure, also in the caller's block, becomes a TrackingError."""
    try:
        with patch.dict(os.environ, QUIET_AND_OFFLINE), _silenced(), ExitStack() as stack:
            from mlflow import MlflowClient

            if file := location.file:
                stack.enter_context(_sole_writer(file, location))
            client = MlflowClient(location.uri)
            with patch.dict(os.environ, _FIRST_CONTACT | dict(os.environ)):
                client.search_experiments(max_results=1)
            with patch.dict(os.environ, _IN_CONTACT | dict(os.environ)):
                yield Store(client, location)
    except Exception as error:  # Each database driver and artifact store has its own kinds.
        raise TrackingError(f"MLflow at {location} failed ({_cause(error)}).") from error


@contextmanager
def _sole_writer(file: Path, location: Location) -> Iterator[None]:
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(f".{file.name}.lock")):
        if not file.exists():
            # A schema that was cut short can be neither used nor finished, so it is built aside.
            draft = file.with_name(f".{file.name}.draft")
            draft.unlink(missing_ok=True)
            with _database(_sqlite_uri(draft), location.artifacts):
                pass
            draft.replace(file)
        with _database(location.uri, location.artifacts):
            yield


@contextmanager
def _database(uri: str, artifacts: Path) -> Iterator[None]:
    """Closes MLflow's pooled connections afterwards: they would outlive a deleted file."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    store = SqlAlchemyStore(uri, artifacts.as_uri())  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        store.engine.dispose()


@contextmanager
def _silenced() -> Iterator[None]:
    # MLflow and Alembic reset their loggers' levels as they load.
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)


def _sqlite_uri(file: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(file)).render_as_string()


def _cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return _without_credentials(one_line(error))[:_LONGEST_CAUSE]


def _without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)\S*@", "", text)
