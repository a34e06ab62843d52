"""The games in a folder laid out like ARC's `environment_files`."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from ablate.errors import UsageError
from ablate.tasks.arc.engine import Engine, Source
from ablate.tasks.protocol import Game, TaskError

_GAME_ID = re.compile(r"(?P<name>[A-Za-z0-9][A-Za-z0-9_]{0,39})(-[A-Za-z0-9][A-Za-z0-9_.-]{0,63})?")


class _Metadata(msgspec.Struct):
    game_id: str
    baseline_actions: tuple[Annotated[int, msgspec.Meta(gt=0)], ...] | None = None
    baseline_source: Literal["human", "solver"] = "human"
    class_name: Annotated[str, msgspec.Meta(pattern=r"^\w+$")] | None = None


@dataclass(frozen=True)
class Entry:
    game: Game
    source: Source
    metadata_path: Path


def read_catalogue(folder: Path) -> dict[str, Entry]:
    """Every game under the folder, in order of name. No game's code is run."""
    if not folder.is_dir():
        raise UsageError(f"There is no games folder at {folder}. Set suite.dir to a folder of ARC games.")
    entries: dict[str, Entry] = {}
    for path in sorted(folder.rglob("metadata.json")):
        entry = _read_entry(path)
        # Names become file names, and some file systems ignore case.
        other = entries.setdefault(entry.game.name.lower(), entry)
        if other is not entry:
            raise UsageError(
                f"The game {entry.game.name} is in both {other.metadata_path.parent} and {path.parent}. "
                "Move one of them out of the games folder."
            )
    if not entries:
        raise UsageError(
            f"There are no games in {folder}. Each needs NAME/VERSION/metadata.json and NAME.py beside it."
        )
    return {entry.game.name: entry for _, entry in sorted(entries.items())}


def check_playable(entry: Entry) -> None:
    """Start the game once, since only its code knows how many levels need a baseline."""
    try:
        engine = Engine(entry.source, seed=0)
        engine.start(max_frames=1)
    except TaskError as error:
        raise UsageError(f"{error}. Fix or remove the game in {entry.metadata_path.parent}.") from error
    if engine.level_count != len(entry.game.baselines):
        raise UsageError(
            f"{entry.game.name} has {engine.level_count} levels, but baseline_actions in "
            f"{entry.metadata_path} lists {len(entry.game.baselines)}. Give one baseline per level."
        )


def _read_entry(path: Path) -> Entry:
    try:
        metadata = msgspec.convert(json.loads(path.read_bytes()), _Metadata, strict=False)
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(
            f"Cannot read {path} as JSON metadata: {error}. Fix it or remove the game."
        ) from error
    game_id = _GAME_ID.fullmatch(metadata.game_id)
    if not game_id:
        raise UsageError(
            f"The game_id {metadata.game_id!r} in {path} is not safe in a file name. "
            "Write it as NAME-VERSION, in letters, digits and underscores."
        )
    if not metadata.baseline_actions:
        raise UsageError(
            f"{game_id['name']} has no baselines, so it cannot be scored. "
            f"Add baseline_actions, one number per level, to {path}."
        )
    # The toolkit's default: the id's first four characters, with a capital.
    class_name = metadata.class_name or metadata.game_id[0].upper() + metadata.game_id[1:4]
    source = _read_source(path.parent, class_name)
    digest = hashlib.sha256(source.code).hexdigest()
    game = Game(
        game_id["name"], metadata.game_id, digest, metadata.baseline_actions, metadata.baseline_source
    )
    return Entry(game, source, path)


def _read_source(folder: Path, class_name: str) -> Source:
    candidates = [folder / f"{class_name.lower()}.py", folder / f"{class_name}.py"]
    path = next(filter(Path.exists, candidates), candidates[0])
    try:
        return Source(path.name, path.read_bytes(), class_name)
    except OSError as error:
        raise UsageError(
            f"Cannot read the game's source {path}: {error.strerror}. "
            "Put it there, or set class_name in metadata.json."
        ) from error
