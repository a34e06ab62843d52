"""A reply as plain text: JSON actions spelt out, and markup removed."""

import json
import re
import unicodedata
from typing import Any

# Three levels of nesting. With no backtracking, each character is read at most four times.
_OBJECT = re.compile(r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}")
_ACTION_KEYS = ("action", "action_id", "action_name", "action_type", "next_action", "actions", "name", "id")
_POINT_KEYS = ("coordinates", "coords", "position", "data", "args", "arguments", "params", "parameters")
_ACTION = re.compile(r"(?:action[ _-]?\d|reset)", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z_]{1,20}>|\\(?:boxed|text|texttt|mathrm)\b")
_MARKUP = str.maketrans("\N{MINUS SIGN}\r", "-\n", "*_`~$\\\"'\u2018\u2019\u201c\u201d\u200b")


def plain_text(reply: str) -> str:
    text = _OBJECT.sub(_spell_object, unicodedata.normalize("NFKC", reply))
    lines = _TAG.sub(" ", text).translate(_MARKUP).split("\n")
    return "\n".join(" ".join(words) for line in lines if (words := line.split()))


def _spell_object(match: re.Match[str]) -> str:
    """An object that holds an action stands for it alone, whatever its other fields mention."""
    try:
        fields = json.loads(match[0])
        action = _spell(fields)
    except (ValueError, RecursionError):
        return match[0]
    if action:
        return f" action: {action} "
    # An action field that names nothing playable is still the choice, and must be refused.
    return "\naction: unknown\n" if "action" in fields else match[0]


def _spell(value: Any) -> str:
    if isinstance(value, list):
        return " or ".join(filter(None, map(_spell, value)))
    if isinstance(value, dict):
        fields = {key.lower(): item for key, item in value.items()}
        key = next((key for key in _ACTION_KEYS if key in fields), None)
        action = _spell(fields[key]) if key else ""
        return f"{action} {_spell_point(fields)}".strip() if action else ""
    text = str(value).strip()
    if text.isdecimal():
        return f"ACTION{text}"
    return text if _ACTION.match(text) else ""


def _spell_point(fields: dict[str, Any]) -> str:
    axes = [f"{key}={fields[key]}" for key in ("x", "y", "col", "column", "row") if key in fields]
    inner = next((fields[key] for key in _POINT_KEYS if key in fields), None)
    if isinstance(inner, dict):
        return " ".join([*axes, _spell_point(inner)])
    return " ".join([*axes, *map(str, inner if isinstance(inner, list) else [])])
