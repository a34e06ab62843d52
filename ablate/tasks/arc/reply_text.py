"""A reply as plain text: JSON actions spelt out, and markup removed."""

import json
import re
import unicodedata
from typing import Any

UNKNOWN = "action: unknown"
"""Stands for a JSON action that names nothing playable."""

# Three levels of nesting. With no backtracking, each character is read at most four times.
_OBJECT = re.compile(r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}")
_ITEM = rf'(?:"[^"\n]*+"|{_OBJECT.pattern})'
_OBJECT_OR_LIST = re.compile(rf"{_OBJECT.pattern}|\[\s*+{_ITEM}(?:\s*+,\s*+{_ITEM})*+\s*+\]")
_ACTION_KEYS = ("action", "action_id", "action_name", "action_type", "next_action", "actions", "name", "id")
_POINT_KEYS = ("coordinates", "coords", "position", "data", "args", "arguments", "params", "parameters")
_ACTION = re.compile(r"(?:action[ _-]?\d|reset)", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z_]{1,20}>|\\(?:boxed|text|texttt|mathrm)\b")
_MARKUP = str.maketrans("\N{MINUS SIGN}\r", "-\n", "*_`~$\\\"'\u2018\u2019\u201c\u201d\u200b")


def plain_text(reply: str, as_plan: bool = False) -> str:
    """A JSON list of actions is spelt as a sequence if `as_plan`, and otherwise as alternatives."""
    text = unicodedata.normalize("NFKC", reply)
    text = (_OBJECT_OR_LIST if as_plan else _OBJECT).sub(lambda match: _spell_json(match[0], as_plan), text)
    lines = _TAG.sub(" ", text).translate(_MARKUP).split("\n")
    return "\n".join(" ".join(words) for line in lines if (words := line.split()))


def _spell_json(source: str, as_plan: bool) -> str:
    """An object that holds an action stands for it alone, whatever its other fields mention."""
    try:
        fields = json.loads(source)
        action = _spell(fields, as_plan)
    except (ValueError, RecursionError):
        return source
    if action:
        return f" action: {action} "
    # An action field that names nothing playable is still the choice, and must be refused.
    return f"\n{UNKNOWN}\n" if "action" in fields else source


def _spell(value: Any, as_plan: bool) -> str:
    if isinstance(value, list):
        items = [_spell(item, as_plan) for item in value]
        if as_plan and any(items):
            return ", ".join(item or UNKNOWN for item in items)
        return " or ".join(filter(None, items))
    if isinstance(value, dict):
        fields = {key.lower(): item for key, item in value.items()}
        keys = ("actions", *_ACTION_KEYS, "plan") if as_plan else _ACTION_KEYS
        key = next((key for key in keys if key in fields), None)
        action = _spell(fields[key], as_plan) if key else ""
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
