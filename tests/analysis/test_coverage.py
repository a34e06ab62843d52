"""The simulations behind docs/statistics.md. Run with -s to see the figures."""

import numpy as np
import pandas as pd
import pytest

from ablate.analysis import analyse
from tests.support.episode_tables import PAIR, paired

TRIALS = 2_000


@pytest.fixture(scope="module")
def differences(shared_data):
    scores = pd.read_csv(shared_data / "prolong_ablation.csv").pivot(
        index="game", columns="log", values="rhae"
    )
    return (scores["full_log"] - scores["no_log"]).to_numpy()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def trials(a, b, suffix=""):
    """Analyse trials x games arrays in one call, with each trial as a metric of its own."""
    metrics = {f"{trial}{suffix}": sides for trial, sides in enumerate(zip(a, b, strict=True))}
    return analyse(paired(**metrics), PAIR, list(metrics))


def effects_of(draws):
    return trials(np.zeros_like(draws), draws).effects


def measured(name, hits):
    print(f"\n{name}: {hits.mean():.1%} of {len(hits)}")
    return hits.mean()


def coverage(name, frame, truth):
    frame = frame.dropna(subset="low")
    return measured(name, (frame["low"] <= truth) & (truth <= frame["high"]))


def test_intervals_cover_on_real_differences(differences, rng):
    effects = effects_of(rng.choice(differences, (TRIALS, 25)))
    assert 0.92 <= coverage("25 games", effects, differences.mean()) <= 0.97


@pytest.mark.parametrize("responding", [0.2, 0.3])
def test_intervals_are_flagged_where_they_cover_too_rarely(differences, rng, responding):
    draws = rng.choice(differences, (TRIALS, 25)) * (rng.random((TRIALS, 25)) < responding)
    effects, truth = effects_of(draws), differences.mean() * responding
    assert coverage(f"{responding:.0%} respond", effects, truth) < 0.92
    assert ((effects["flag"] != "") == (np.count_nonzero(draws, axis=1) < 8)).all()
    measured("flagged", effects["flag"] != "")
    assert coverage("not flagged", effects[effects["flag"] == ""], truth) >= 0.92


@pytest.mark.parametrize("games", [6, 25])
def test_false_findings_are_rare(differences, rng, games):
    effects = effects_of(rng.choice([*differences, *-differences], (TRIALS, games)))
    assert 0.01 < measured(f"resolved with no effect, {games} games", effects["resolved"]) < 0.06


def test_ratio_intervals_cover_on_skewed_costs(rng):
    size = rng.lognormal(0, 1, (TRIALS, 25))
    a, b = size * rng.lognormal(0, 0.5, (2, TRIALS, 25))
    assert 0.92 <= coverage("ratio", trials(6 * a, b, "_tokens").ratios, 1 / 6) <= 0.97
