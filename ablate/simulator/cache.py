"""Prompt cache accounting: exact prefixes, written at the newest user message or tool result."""

import time
from collections import OrderedDict
from itertools import accumulate

from ablate.simulator.exchange import Item

_MINIMUM_TOKENS = 1024
_LOOKBACK = 20
_CAPACITY = 65_536


class PromptCache:
    def __init__(self) -> None:
        self._expiry: OrderedDict[int, float] = OrderedDict()

    def use(self, scope: object, items: list[Item], tool_tokens: int, seconds: int) -> tuple[int, int]:
        """The tokens read and the tokens written. Only calls with an equal `scope` share prefixes."""
        kinds = [item.entry.kind for item in items]
        ends = [end for end, kind in enumerate(kinds, 1) if kind in ("user", "tool_result")]
        if not seconds or not ends:
            return 0, 0
        system_end = next(end for end, kind in enumerate(kinds) if kind != "system")
        tokens = list(accumulate([item.tokens for item in items], initial=tool_tokens))
        fingerprints = tuple([item.fingerprint for item in items])
        now = time.monotonic()

        def key(end: int) -> int:
            return hash((scope, fingerprints[:end]))

        candidates = [*reversed(ends[-_LOOKBACK - 1 :]), system_end]
        read = next((tokens[end] for end in candidates if self._expiry.get(key(end), 0) > now), 0)
        if tokens[ends[-1]] < _MINIMUM_TOKENS:
            return 0, 0
        for end in (system_end, ends[-1]):
            if tokens[end] >= _MINIMUM_TOKENS:
                self._write(key(end), now + seconds)
        return read, tokens[ends[-1]] - read

    def _write(self, key: int, expiry: float) -> None:
        self._expiry[key] = expiry
        self._expiry.move_to_end(key)
        if len(self._expiry) > _CAPACITY:
            self._expiry.popitem(last=False)
