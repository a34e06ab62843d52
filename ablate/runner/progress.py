"""How far a run has got, for whoever wants to show it."""

from collections import Counter
from dataclasses import dataclass, field

from ablate.episode.records import Cost, Ending
from ablate.runner.manifest import Manifest


@dataclass
class Progress:
    total: int
    done_before: int
    is_new: bool
    spent: Cost
    endings: Counter[Ending] = field(default_factory=Counter)
    actions: int = 0
    simulated: bool = False
    """Set once a reply has said so."""
    notice: str = ""
    """Why the run is waiting or stopping."""
    stop_requested: bool = False
    """Set it to stop the run as Ctrl-C does."""

    @property
    def done(self) -> int:
        return self.done_before + sum(count for ending, count in self.endings.items() if ending.scored)


class Watcher:
    """Is told how a run goes. This one does nothing with it."""

    def started(self, manifest: Manifest, progress: Progress) -> None: ...

    def update(self, progress: Progress) -> None:
        """Called several times a second."""

    def finished(self, progress: Progress) -> None: ...
