"""Token estimates for text that no provider has counted yet."""

from collections.abc import Callable
from functools import cache, lru_cache

from ablate.errors import UsageError, unknown

Counter = Callable[[str], int]

_LONGEST_CACHED_LINE = 400


def _count_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


@cache
def counter(encoding: str) -> Counter:
    """A counter for a tiktoken encoding, or for `bytes`: one token a byte, which needs no download."""
    if encoding == "bytes":
        return _count_bytes
    import tiktoken

    if encoding not in tiktoken.list_encoding_names():
        raise unknown("model.encoding", encoding, ["bytes", *tiktoken.list_encoding_names()])
    try:
        encode = tiktoken.get_encoding(encoding).encode_ordinary
    except OSError as error:
        raise UsageError(
            f"tiktoken could not download the vocabulary '{encoding}'. "
            "Point TIKTOKEN_CACHE_DIR at a copy, or set model.encoding=bytes."
        ) from error

    # Most rows of a board repeat from turn to turn, so counting by line skips nearly all the work.
    @lru_cache(maxsize=32_768)
    def count_line(line: str) -> int:
        return len(encode(line))

    # An observation is sized again each time that a cut is weighed.
    @lru_cache(maxsize=16)
    def count(text: str) -> int:
        return sum(
            count_line(line) if len(line) <= _LONGEST_CACHED_LINE else len(encode(line))
            for line in text.splitlines(keepends=True)
        )

    return count
