"""Relative Human Action Efficiency, as ARC's toolkit has scored it since version 0.9.7."""

from collections.abc import Sequence

LEVEL_CAP = 115.0


def rhae(baselines: Sequence[int], cleared: Sequence[int]) -> float:
    """One play's score, 0-100.

    `baselines` has an entry for every level of the game. `cleared` holds the actions spent on each level
    that was cleared, in order.
    """
    earned = 0.0
    weight_cleared = 0
    for weight, (baseline, actions) in enumerate(zip(baselines, cleared, strict=False), start=1):
        if baseline > 0 and actions > 0:
            earned += weight * min(LEVEL_CAP, (baseline / actions) ** 2 * 100)
            weight_cleared += weight
    total_weight = len(baselines) * (len(baselines) + 1) // 2
    return min(earned / total_weight, weight_cleared / total_weight * 100)
