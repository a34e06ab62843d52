"""What playing and scoring both need to know of games' metadata.json files."""

import glob
from collections.abc import Iterable, Sequence
from pathlib import Path

from ablate.tasks.arc.actions import action_name

_LAST_ACTION = 7


def metadata_files(folder: Path) -> list[Path]:
    # Unlike Path.rglob, this follows links to games and stays out of hidden folders such as .venv.
    found = glob.glob("**/metadata.json", root_dir=folder, recursive=True)  # noqa: PTH207
    return list({path.resolve(): path for path in sorted(folder / name for name in found)}.values())


def are_action_ids(baselines: Sequence[int], available: Iterable[str]) -> bool:
    """Many community games read `baseline_actions` so, and the count can match their levels by chance."""
    ids = sorted({number for number in baselines if number <= _LAST_ACTION})
    return list(baselines) == ids and set(available) <= set(map(action_name, ids))
