"""What a learning store is. docs/learning.md lists the keyword arguments and the optional methods."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

Ask = Callable[[str], Awaitable[str | None]]
"""Puts a question to the playing model, after the conversation so far. Billed, capped and replayed."""


@dataclass(frozen=True)
class Said:
    """A message, as `process` is given it. Never reasoning."""

    role: Literal["user", "assistant"]
    content: str


@runtime_checkable
class LearningStore(Protocol):
    """Each method is passed only the keyword arguments that it takes. `process` may be async, or absent."""

    def recall(self, **kwargs: Any) -> Any:
        """What it knows. Falsy when that is nothing."""

    def build_context(self, data: Any) -> str:
        """That, as paragraphs for the model."""

    def get_tools(self, **kwargs: Any) -> Sequence[Callable[..., Any]] | None:
        """Functions with type hints and a docstring."""
