"""The files that a model wrote, under the hash of their content."""

import hashlib
import os
import re
import uuid
from pathlib import Path

from ablate.errors import UsageError

# In a snapshot, this follows the hash of a file that was executable.
EXECUTABLE = "+x"
_NAME = re.compile(r"([0-9a-f]{64})(?:\.([0-9a-f]+))?")


def owner_of(version: str) -> str | None:
    """The one workspace that uses this version and may forget it, if it is not for all."""
    name = _NAME.fullmatch(version.removesuffix(EXECUTABLE))
    return name[2] if name else None


class FileStore:
    def __init__(self, folder: Path, durable: bool = False) -> None:
        """`durable` syncs each file to disk, before a journal that is synced too names it."""
        self.folder = folder
        self._durable = durable

    def put(self, content: bytes, owner: str | None = None) -> str:
        name = hashlib.sha256(content).hexdigest() + (f".{owner}" if owner else "")
        path = self.folder / name
        # The size gives away a file that a power cut left empty.
        if not path.exists() or path.stat().st_size != len(content):
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self.folder / f".{uuid.uuid4().hex}"
            try:
                with draft.open("wb") as file:
                    file.write(content)
                    if self._durable:
                        file.flush()
                        os.fsync(file.fileno())
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return name

    def has(self, version: str) -> bool:
        name = version.removesuffix(EXECUTABLE)
        return bool(_NAME.fullmatch(name)) and (self.folder / name).is_file()

    def get(self, version: str) -> bytes:
        """Takes a hash, or a snapshot's entry as it is."""
        name = version.removesuffix(EXECUTABLE)
        if (
            self.has(name)
            and hashlib.sha256(content := (self.folder / name).read_bytes()).hexdigest() == name[:64]
        ):
            return content
        raise UsageError(
            f"The saved file {name!r} in {self.folder} is missing or damaged. Restore that folder."
        )

    def shared(self, version: str) -> str:
        """The same version, kept for good."""
        if not owner_of(version):
            return version
        return self.put(self.get(version)) + (EXECUTABLE if version.endswith(EXECUTABLE) else "")

    def forget(self, version: str) -> None:
        (self.folder / version).unlink(missing_ok=True)
