"""Reads `key=value` and `key=a,b` from the command line."""

import re
from collections.abc import Iterable
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from ablate.errors import UsageError

# Hydra's grammar refuses many characters that paths and URLs hold, so these are taken as they stand.
_VERBATIM = ("results_dir", "name", "suite.dir", "learning.source", "model.base_url")
_THOUSANDS = re.compile(r"\d{1,3}(,\d{3})+")
_NEVER_SMALL = ("window", "model.max_output_tokens", "limits.tokens", "limits.usd")
_LONGEST_SWEEP = 1000


def parse_overrides(arguments: Iterable[str]) -> dict[str, list[Any]]:
    """Each key's values: one fixes the key, and several sweep it. A key given twice takes the later."""
    return dict(map(_parse, arguments))


def _parse(argument: str) -> tuple[str, list[Any]]:
    key, equals, text = (piece.strip() for piece in argument.partition("="))
    key = key.lstrip("+")
    if key in ("-m", "--multirun"):
        raise UsageError(f"Leave out {key}. key=a,b sweeps without it.")
    if key.startswith("-"):
        raise UsageError(f"There is no option {key}. Settings take no dashes, as in seeds=3.")
    if not (key and equals and text):
        raise UsageError(
            f"'{argument}' is not a setting. Write key=value, with no space around = or after a comma."
        )
    if key in _VERBATIM and text != "null":
        return key, [text.strip("'\"").replace("${", "\\${")]
    if _THOUSANDS.fullmatch(text) and (key in _NEVER_SMALL or ",0" in text):
        raise UsageError(f"A comma separates arms, not thousands. Write {key}={text.replace(',', '')}.")
    try:
        override = OverridesParser.create().parse_override(f"{key}={text}")
        values = _values(override)
    except (HydraException, RecursionError):
        raise UsageError(
            f"'{argument[:200]}' cannot be read. Write key=value, key=a,b to sweep or key=[a,b] for a list, "
            "and quote text that holds punctuation."
        ) from None
    if not 0 < len(values) <= _LONGEST_SWEEP:
        raise UsageError(f"'{argument[:200]}' must give between 1 and {_LONGEST_SWEEP:,} arms.")
    return key, values


def _values(override: Override) -> list[Any]:
    if not override.is_sweep_override():
        return [override.value()]
    arms = zip(override.sweep_string_iterator(), range(_LONGEST_SWEEP + 1), strict=False)
    return [OverridesParser.create().parse_override(f"arm={arm}").value() for arm, _ in arms]
