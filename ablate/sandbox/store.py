"""Every version of every file that a model wrote, under the hash of its content."""

import hashlib
import re
import uuid
from pathlib import Path

from ablate.errors import UsageError

# In a snapshot, this follows the hash of a file that was executable.
EXECUTABLE = "+x"


class FileStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def put(self, content: bytes) -> str:
        sha = hashlib.sha256(content).hexdigest()
        path = self.folder / sha
        # The size gives away a file that a power cut left empty.
        if not path.exists() or path.stat().st_size != len(content):
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self.folder / f".{uuid.uuid4().hex}"
            try:
                draft.write_bytes(content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return sha

    def get(self, sha: str) -> bytes:
        """Takes a hash, or a snapshot's entry as it is."""
        sha = sha.removesuffix(EXECUTABLE)
        path = self.folder / sha
        if re.fullmatch("[0-9a-f]{64}", sha) and path.is_file():
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == sha:
                return content
        raise UsageError(
            f"The saved file {sha!r} in {self.folder} is missing or damaged. Restore that folder."
        )
