"""Intervals and tests over games. Samples are games x quantities, with NaN where a game is absent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from ablate.analysis.design import Floats

ALPHA = 0.05
# With fewer games differing than this, the t interval covers the truth too rarely to decide.
ENOUGH_GAMES = 8
# Differences below this share of a metric's largest value are rounding error.
ROUNDING = 1e-11
EXACT_GAMES = 13
DRAWS = 9_999
BATCH_ELEMENTS = 2_000_000


@dataclass(frozen=True, eq=False)
class Interval:
    """One entry per quantity. Whatever the games cannot support is NaN."""

    estimate: Floats
    low: Floats
    high: Floats
    p: Floats
    games: NDArray[np.int64]


def divide(top: Floats, bottom: Floats | NDArray[np.int64]) -> Floats:
    """top / bottom, and NaN where bottom is not positive."""
    result: Floats = top / np.where(bottom > 0, bottom, np.nan)
    return result


def t_interval(sample: Floats, scale: Floats) -> Interval:
    """The mean's 95% interval and two-sided p. `scale` is the size of the values behind each column."""
    games = np.isfinite(sample).sum(axis=0)
    mean = divide(np.nansum(sample, axis=0), games)
    mean = np.where(np.abs(mean) <= ROUNDING * scale, 0.0, mean)
    spread = np.sqrt(divide(np.nansum(divide(sample - mean, scale) ** 2, axis=0), games - 1))
    error = divide(np.where(spread > ROUNDING, spread * scale, np.nan), np.sqrt(games))
    freedom = np.maximum(games - 1, 1).astype(float)
    margin = stdtrit(freedom, 1 - ALPHA / 2) * error
    p = 2 * stdtr(freedom, -np.abs(divide(mean, error)))
    return Interval(mean, mean - margin, mean + margin, p, games)


def ratio_interval(top: Floats, bottom: Floats) -> Interval:
    """The ratio of paired totals, with a jackknife t interval on its logarithm.

    Totals let a game cost nothing. A side that rests on one game alone gives no interval.
    """
    totals = [np.nansum(side, axis=0) for side in (top, bottom)]
    rests = [total - side for total, side in zip(totals, (top, bottom), strict=True)]
    top_logs, bottom_logs = (np.log(np.where(rest > 0, rest, np.nan)) for rest in rests)
    games = np.isfinite(top).sum(axis=0)
    left_out = t_interval(top_logs - bottom_logs, np.ones(len(games)))
    # The jackknife's standard error is n - 1 times that of the leave-one-out values' mean.
    margin = np.where(left_out.games == games, (left_out.high - left_out.estimate) * (games - 1), np.nan)
    ratio = divide(totals[0], totals[1])
    fold = np.exp(np.where(margin < 100, margin, np.nan))
    return Interval(ratio, ratio / fold, ratio * fold, np.full(len(games), np.nan), games)


def sign_flip(differences: Floats, rng: np.random.Generator) -> Floats:
    """Two-sided p if each game's sign were a coin toss: exact up to EXACT_GAMES non-zero games."""
    known = np.nan_to_num(differences)
    shares = np.nan_to_num(divide(known, np.abs(known).sum(axis=0)))
    observed = np.abs(shares.sum(axis=0))
    # Sorting puts the zeros last, and makes p independent of what the games are called.
    sizes = -np.sort(-np.abs(shares), axis=0)
    differing = np.count_nonzero(sizes, axis=0)
    p = np.ones(len(observed))
    if (exact := (differing > 0) & (differing <= EXACT_GAMES)).any():
        games = differing[exact].max()
        patterns = np.arange(2**games, dtype="<u2").view(np.uint8).reshape(-1, 2)
        p[exact] = _as_extreme(patterns, sizes[:games, exact], observed[exact] - 1e-9) / len(patterns)
    if (sampled := differing > EXACT_GAMES).any():
        patterns = rng.integers(256, size=(DRAWS, len(sizes) // 8 + 1), dtype=np.uint8)
        # Single precision halves the time. Near-ties count as ties, which can only raise p.
        single, threshold = sizes[:, sampled].astype(np.float32), observed[sampled].astype(np.float32) - 1e-6
        p[sampled] = (_as_extreme(patterns, single, threshold) + 1) / (DRAWS + 1)
    return p


def _as_extreme(
    patterns: NDArray[np.uint8], sizes: NDArray[np.floating], threshold: NDArray[np.floating]
) -> Floats:
    """How many sign patterns, packed a bit to a game, give a sum at least as far from zero."""
    count = np.zeros(sizes.shape[1])
    step = max(1, BATCH_ELEMENTS // max(sizes.shape))
    for start in range(0, len(patterns), step):
        bits = np.unpackbits(patterns[start : start + step], axis=1, count=len(sizes), bitorder="little")
        sums = (bits.view(np.int8) * 2 - 1).astype(sizes.dtype) @ sizes
        count += (np.abs(sums, out=sums) >= threshold).sum(axis=0, dtype=np.int32)
    return count


def holm(p: Floats) -> Floats:
    """Holm's adjustment along each row. NaN is a test that was not made, and is not in the family."""
    order = np.argsort(p, axis=1)
    remaining = np.isfinite(p).sum(axis=1, keepdims=True) - np.arange(p.shape[1])
    stepped = np.maximum.accumulate(np.take_along_axis(p, order, axis=1) * remaining, axis=1)
    return np.take_along_axis(np.minimum(stepped, 1.0), np.argsort(order, axis=1), axis=1)


def fewest_games(tests: int) -> int:
    """On fewer, no effect can be resolved: the smallest sign-flip p is 2 / 2**games, times Holm's `tests`."""
    return min(int(np.log2(2 * tests / ALPHA)) + 1, ENOUGH_GAMES)
