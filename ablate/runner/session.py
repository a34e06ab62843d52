"""An experiment's folder, held by one process from the first check to the last table."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock
import yaml

from ablate.cards.traffic import Usage
from ablate.config.specs import Design, short_hash
from ablate.episode.journal import forget_private
from ablate.episode.records import Cost
from ablate.episode.summary import Summary, summarise
from ablate.errors import UsageError
from ablate.files import write_atomically
from ablate.models import prices
from ablate.runner.continuation import continued
from ablate.runner.job import Job
from ablate.runner.manifest import Manifest, has_manifest, load_manifest
from ablate.runner.prepare import Prepared
from ablate.runner.progress import Progress


@dataclass(frozen=True)
class Session:
    design: Design
    manifest: Manifest
    jobs: list[Job]
    """The episodes still to finish, in scheduled order."""
    progress: Progress

    def save(self) -> None:
        """From here on the experiment exists."""
        folder = self.design.folder
        self.manifest.save(folder)
        resolved = self.design.model_dump(mode="json", exclude={"fixed"})
        write_atomically(folder / "config.yaml", yaml.safe_dump(resolved, sort_keys=False))


@contextmanager
def open_session(prepared: Prepared) -> Iterator[Session]:
    folder = prepared.design.folder
    with _claim(folder):
        is_new = not has_manifest(folder)
        manifest = prepared.manifest if is_new else continued(load_manifest(folder), prepared.manifest)
        finished, spent = _played(prepared.design)
        jobs = _jobs(prepared, manifest)
        remaining = [job for job in jobs if job.journal not in finished]
        progress = Progress(len(jobs), len(jobs) - len(remaining), is_new, spent)
        yield Session(prepared.design, manifest, remaining, progress)


@contextmanager
def _claim(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / ".lock")
    try:
        outermost_new = next(
            (path for path in [*reversed(folder.parents), folder] if not path.exists()), None
        )
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError(f"Another process is running {folder}. Wait for it, or stop it first.") from None
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}. Choose another results_dir.") from None
    try:
        yield
    finally:
        lock.release()
        if outermost_new and not has_manifest(folder):
            _remove_unused(folder, outermost_new)


def _remove_unused(folder: Path, outermost: Path) -> None:
    shutil.rmtree(folder)
    for parent in folder.parents:
        if not parent.is_relative_to(outermost) or any(parent.iterdir()):
            return
        parent.rmdir()


def _played(design: Design) -> tuple[set[Path], Cost]:
    """The finished journals, and the spend of all journals, even those that the design no longer names."""
    finished, spent = set(), Cost()
    for journal in design.folder.glob("journals/*/*.jsonl"):
        summary = summarise(journal)
        spent += _charged(summary, design)
        if summary.ending.scored or journal.parent.name == "preflight":
            finished.add(journal)
            forget_private(journal)
    return finished, spent


def _charged(summary: Summary, design: Design) -> Cost:
    """Calls whose price was unknown are charged at today's dearest, so that a dollar cap set later holds."""
    if summary.charged.usd is not None:
        return summary.charged
    usage = summary.usage + Usage(output_tokens=summary.unmetered.tokens)
    return max(
        (prices.cost(cell.settings.model, usage) for cell in design.cells), key=lambda cost: cost.usd or 0
    )


def _jobs(prepared: Prepared, manifest: Manifest) -> list[Job]:
    settings = {cell.settings.fingerprint: cell.settings for cell in prepared.design.cells}
    folder, jobs = prepared.design.folder, {}
    games_folder = prepared.design.run.suite.source.model_dump().get("dir")
    hidden = (folder.parent, *([Path(games_folder).expanduser()] if games_folder else []))
    for slot in manifest.slots():
        (cell, game, seed), journal = slot, slot.journal(folder)
        key = short_hash([manifest.id, cell.fingerprint, game.name, seed])
        jobs[journal] = Job(
            settings[cell.fingerprint], prepared.suite, game, seed, folder, journal, hidden, key
        )
    return list(jobs.values())
