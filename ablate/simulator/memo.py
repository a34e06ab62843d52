"""A memo for the parts of a request that were already in the one before."""

from collections.abc import Callable

_BUDGET_BYTES = 32 * 2**20
_OVERHEAD_BYTES = 256


class Memo[T](dict[bytes, T]):
    """Bounded by size, which `lru_cache` is not. When full it starts again: one slow call per client."""

    def __init__(self, compute: Callable[[bytes], T]) -> None:
        self._compute = compute
        self._bytes = 0

    def __missing__(self, key: bytes) -> T:
        value = self._compute(key)
        if self._bytes > _BUDGET_BYTES:
            self.clear()
            self._bytes = 0
        self._bytes += len(key) + _OVERHEAD_BYTES
        self[key] = value
        return value
