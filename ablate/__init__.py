"""Separates what a model earns from what the memory policy around it earns. See docs/python.md."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ablate.api import Experiment, UsageError, compare, load, run, run_async

__all__ = ["Experiment", "UsageError", "compare", "load", "run", "run_async"]

if not TYPE_CHECKING:

    def __getattr__(name):
        # On first use, because every command and every sandboxed process imports this file.
        if name not in __all__:
            raise AttributeError(f"module 'ablate' has no attribute {name!r}")
        from ablate import api

        return getattr(api, name)

    def __dir__():
        return sorted({*globals(), *__all__})
