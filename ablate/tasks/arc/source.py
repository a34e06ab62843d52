"""A game's source, and its bytecode."""

import zlib
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import cast

from platformdirs import user_cache_path


@dataclass(frozen=True)
class Source:
    file_name: str
    code: bytes
    class_name: str


@cache
def compiled(source: Source) -> CodeType:
    """The public games take half a second to compile, so Python keeps their bytecode as it does a module's."""
    return cast(CodeType, _Loader(source).get_code(source.class_name))


class _Loader(SourceFileLoader):
    """Of the very bytes that were hashed. Their checksum stands for the file's time, so no edit is missed."""

    def __init__(self, source: Source) -> None:
        super().__init__(source.class_name, str(user_cache_path("ablate") / "games" / source.file_name))
        self._code = source.code

    def get_data(self, path: str) -> bytes:
        return self._code if path == self.path else super().get_data(path)

    def path_stats(self, path: str) -> dict[str, int]:
        return {"mtime": zlib.crc32(self._code), "size": len(self._code)}
