"""Answers a state check from what is in view."""

import json
from collections.abc import Sequence
from itertools import pairwise

from ablate.simulator.player.observations import Sight

STATE_CHECK = "State check."


def report_state(sights: Sequence[Sight], level: int, hypothesis: str, next_action: str) -> str:
    newest_first = sights[::-1]
    return json.dumps(
        {
            "levels_completed": level,
            "hypothesis": hypothesis,
            "next_action": next_action,
            "recent_actions": [_spelling(sight) for sight in newest_first if sight.action],
            "recent_effects": [
                "unchanged" if later.board == earlier.board else "changed"
                for later, earlier in pairwise(newest_first)
            ],
        }
    )


def _spelling(sight: Sight) -> str:
    return f"{sight.action} {sight.click[0]} {sight.click[1]}" if sight.click else sight.action
