"""What changed in a workspace since it was last looked at."""

import stat
import time
from hashlib import sha256

from ablate.sandbox.folder import Folder
from ablate.sandbox.store import EXECUTABLE, FileStore, owner_of

_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
# A file this young could be rewritten without its timestamp moving, so it is read again next time.
_CLOCK_TICK_NS = 2 * 10**9
# Above these only the newest version is kept, or a copy of the growing log at each turn would fill the disk.
_LARGEST_SCRIPT = 2**20
_LARGEST_DATA = 64 * 2**10


class Snapshots:
    def __init__(self, folder: Folder, store: FileStore, key: str) -> None:
        self._owner = sha256(key.encode()).hexdigest()[:12]
        self._bulky: set[str] = set()
        self._folder, self._store = folder, store
        self.versions: dict[str, str] = {}
        self._stamps: dict[str, tuple[int, int, int]] = {}

    def take(self) -> dict[str, str | None]:
        settled = time.time_ns() - _CLOCK_TICK_NS
        versions, stamps = {}, {}
        for name, status in self._folder.entries():
            if not (stat.S_ISREG(status.st_mode) and _tracked(name)):
                continue
            stamp = (status.st_ino, status.st_size, status.st_ctime_ns)
            if self._stamps.get(name) == stamp and name in self.versions:
                versions[name] = self.versions[name]
            else:
                sha = self._put(name, (self._folder.work / name).read_bytes())
                versions[name] = sha + EXECUTABLE if status.st_mode & stat.S_IXUSR else sha
            if status.st_ctime_ns < settled:
                stamps[name] = stamp
        before, self.versions, self._stamps = self.versions, versions, stamps
        names = sorted(before.keys() | versions.keys())
        return {name: versions.get(name) for name in names if versions.get(name) != before.get(name)}

    def was_superseded(self, version: str) -> bool:
        """On a resume: whether a later version has made the store forget this one."""
        if owner_of(version) != self._owner:
            return False
        self._bulky.add(version.removesuffix(EXECUTABLE))
        return not self._store.has(version)

    def forget_superseded(self) -> None:
        held = {version.removesuffix(EXECUTABLE) for version in self.versions.values()}
        for version in self._bulky - held:
            self._store.forget(version)
        self._bulky &= held

    def _put(self, name: str, content: bytes) -> str:
        if len(content) <= (_LARGEST_SCRIPT if name.endswith((".py", ".md")) else _LARGEST_DATA):
            return self._store.put(content)
        self._bulky.add(version := self._store.put(content, self._owner))
        return version


def _tracked(name: str) -> bool:
    """A name that is not UTF-8 could not be written to a journal."""
    return _CACHES.isdisjoint(name.split("/")) and name == name.encode(errors="replace").decode()
