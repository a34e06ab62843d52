"""Item ids. An id tells which reasoning it was produced with, so pairing needs no stored state."""

import re

_PAIRED = re.compile(r"(?:msg|fc)_([0-9a-f]{32})1[0-9a-f]{3}")


def reasoning_id(outcome_id: str) -> str:
    return f"rs_{outcome_id}"


def item_id(prefix: str, outcome_id: str, position: int, *, reasoned: bool) -> str:
    """The id of a message or call. `position` counts from the first item after the reasoning."""
    return f"{prefix}_{outcome_id}{reasoned:d}{position:03x}"


def follower_ids(outcome_id: str) -> tuple[str, str]:
    """The ids that the item straight after a reasoning item can have."""
    return f"msg_{outcome_id}1000", f"fc_{outcome_id}1000"


def required_reasoning(id: str) -> str | None:
    paired = _PAIRED.fullmatch(id)
    return reasoning_id(paired[1]) if paired else None
