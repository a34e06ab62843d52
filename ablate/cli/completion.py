"""Shell completion of overrides."""

import os
import re
from pathlib import Path

from ablate.config.groups import GROUPS, option_files

_CHOICES = {
    "tools": ("none", "shell", "shell_log"),
    "frames": ("official", "hex", "diff"),
    "executor": ("local", "ray"),
    **dict.fromkeys(("preflight", "recovery_checks", "prompt.carry_forward"), ("true", "false")),
}
_OTHER_KEYS = (
    *(
        "seeds",
        "concurrency",
        "window",
        "max_frames",
        "actions_per_turn",
        "name",
        "results_dir",
        "prompt.file",
    ),
    *("limits.usd", "limits.tokens", "limits.actions", "limits.retry_seconds", "history.keep", "suite.dir"),
    *(
        "suite.games",
        "model.name",
        "model.base_url",
        "model.effort",
        "model.encoding",
        "model.max_output_tokens",
    ),
)


def complete_override(incomplete: str) -> list[str]:
    # bash breaks a word at its `=` and replaces only what follows, while other shells keep it whole.
    broken = re.search(r"([\w.]+)\s+=\s*(\S*)$", os.environ.get("COMP_WORDS", ""))
    key, equals, arms = (broken[1], "=", broken[2]) if broken else incomplete.partition("=")
    if not equals:
        return [f"{name}=" for name in (*GROUPS, *_CHOICES, *_OTHER_KEYS)]
    earlier = arms[: arms.rfind(",") + 1]
    names = option_files(key, Path.cwd()) if key in GROUPS else _CHOICES.get(key, ())
    return [f"{'' if broken else f'{key}='}{earlier}{name}" for name in names]
