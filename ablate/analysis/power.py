"""The smallest effect that a design is likely to detect, with the game as the unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, nctdtrinc, stdtrit

from ablate.analysis.design import Design, Floats
from ablate.analysis.inference import ALPHA

POWER = 0.8
CONFIDENCE = 0.8
"""That a variance taken from a pilot is not too small."""
LEAST_FREEDOM = 7


@dataclass(frozen=True, eq=False)
class Comparison:
    name: str
    is_interaction: bool
    weights: Floats
    """One for each distinct cell, in order of first appearance."""

    @property
    def noise_share(self) -> float:
        """The variance that one seed adds, in units of one episode's."""
        return float(self.weights @ self.weights)


def comparisons(design: Design, identities: Sequence[str]) -> list[Comparison]:
    """Cells of equal identity share their episodes, so their weights merge and can cancel altogether."""
    members = np.array([[one == distinct for one in identities] for distinct in dict.fromkeys(identities)])
    merged = (Comparison(c.name, len(c.changed) > 1, members @ c.weights) for c in design.effects())
    return [comparison for comparison in merged if comparison.noise_share > 1e-12]


def detectable(noise_share: float, games: int, seeds: int, noise: float, spread: float) -> float | None:
    """The true effect that the two-sided t test finds with probability POWER. None with a single game.

    `noise` is the standard deviation between repeats of an episode, and `spread` that of the true effect
    between games.
    """
    if games < 2:
        return None
    critical = stdtrit(games - 1, 1 - ALPHA / 2)
    shift = float(nctdtrinc(games - 1, 1 - POWER, critical))
    return shift * math.sqrt((spread**2 + noise_share * noise**2 / seeds) / games)


def pilot_noise(scores: Floats, assumed: float) -> float | None:
    """From games x cells x seeds, with NaN where unscored. None where `assumed` should stand."""
    repeats = scores.reshape(-1, scores.shape[2])
    repeats = repeats[np.isfinite(repeats).sum(axis=1) > 1]
    freedom = int(np.isfinite(repeats).sum()) - len(repeats)
    if not freedom:
        return None
    variance = float(np.nansum((repeats - np.nanmean(repeats, axis=1, keepdims=True)) ** 2)) / freedom
    if freedom >= LEAST_FREEDOM and variance > 1e-12:
        return math.sqrt(_upper_bound(variance, freedom))
    return math.sqrt(variance) if variance > assumed**2 else None


def pilot_spread(scores: Floats, effects: Sequence[Comparison], assumed: float) -> float | None:
    """The largest over `effects`. Too few games, or no repeats, can raise it but never lower it."""
    scores = scores[np.isfinite(scores).any(axis=2).all(axis=1)]
    if len(scores) < 2 or not effects:
        return None
    seeds, means = np.isfinite(scores).sum(axis=2), np.nanmean(scores, axis=2)
    freedom = int((seeds - 1).sum())
    noise = float(np.nansum((scores - means[:, :, None]) ** 2)) / max(1, freedom)
    totals = [float(np.var(means @ effect.weights, ddof=1)) for effect in effects]
    trusted = min(len(scores) - 1, freedom) >= LEAST_FREEDOM and min(totals) > 1e-12
    variance = max(
        (_upper_bound(total, len(scores) - 1) if trusted else total)
        - noise * float(np.mean((1 / seeds) @ effect.weights**2))
        for total, effect in zip(totals, effects, strict=True)
    )
    return math.sqrt(max(0.0, variance)) if trusted or variance > assumed**2 else None


def _upper_bound(variance: float, freedom: int) -> float:
    return variance * freedom / float(chdtri(freedom, CONFIDENCE))
