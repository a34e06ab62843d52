import numpy as np
import pytest
from scipy.stats import ttest_1samp
from statsmodels.stats.power import TTestPower

from ablate.analysis.design import Design
from ablate.analysis.power import comparisons, detectable, pilot_noise, pilot_spread

TWO_BY_TWO = Design({"reasoning": ["discard", "retain"], "history": ["truncate", "compact"]})
EFFECTS = comparisons(TWO_BY_TWO, "ABCD")


def scores(rng, games, seeds, noise, spread):
    effect = rng.normal(0, spread, (games, 1, 1)) * np.array([0, 0, 1, 1])[:, None]
    return rng.normal(50, 30, (games, 1, 1)) + effect + rng.normal(0, noise, (games, 4, seeds))


@pytest.mark.parametrize(("seeds", "expected"), [(3, [11, 11, 16]), (1, [15, 15, 25])])
def test_the_public_games_at_the_default_variance(seeds, expected):
    assert [round(detectable(effect.noise_share, 25, seeds, 20, 15)) for effect in EFFECTS] == expected


@pytest.mark.parametrize("games", [3, 8, 100])
def test_agrees_with_statsmodels(games):
    size = detectable(1, games, 1, noise=1, spread=0)
    assert TTestPower().power(size, games, 0.05) == pytest.approx(0.8, abs=0.002)


def test_an_effect_of_that_size_is_found_four_times_in_five():
    size = detectable(EFFECTS[0].noise_share, 10, 2, 20, 15)
    contrasts = scores(np.random.default_rng(0), 40_000, 2, 20, 15).mean(axis=2) @ EFFECTS[0].weights
    found = ttest_1samp(contrasts.reshape(-1, 10) + size, 0, axis=1).pvalue < 0.05
    assert found.mean() == pytest.approx(0.8, abs=0.02)


def test_one_game_detects_nothing():
    assert detectable(1, 1, 100, 20, 15) is None


def test_a_factor_whose_arms_share_their_episodes_has_no_effect_to_detect():
    assert [(e.name, e.noise_share) for e in comparisons(TWO_BY_TWO, "AABB")] == [("reasoning", 2)]


def test_a_large_pilot_recovers_both_deviations():
    pilot = scores(np.random.default_rng(0), 2000, 3, noise=8, spread=6)
    assert pilot_noise(pilot, 20) == pytest.approx(8, rel=0.05)
    assert pilot_spread(pilot, EFFECTS, 15) == pytest.approx(6, rel=0.1)


def test_a_modest_pilot_seldom_understates_the_noise():
    rng = np.random.default_rng(0)
    found = [pilot_noise(scores(rng, 2, 2, 10, 0), 20) for _ in range(500)]
    assert np.mean(np.array(found) < 10) == pytest.approx(0.2, abs=0.05)


def test_a_tiny_pilot_can_raise_a_deviation_but_not_lower_it():
    rng = np.random.default_rng(0)
    assert pilot_noise(scores(rng, 1, 2, 1, 0), 20) is None
    assert pilot_noise(scores(rng, 1, 2, 200, 0), 20) > 20
    assert pilot_spread(scores(rng, 4, 5, 1, 1), EFFECTS, 15) is None
    assert pilot_spread(scores(rng, 4, 5, 1, 200), EFFECTS, 15) > 15


@pytest.mark.parametrize("pilot", [np.zeros((25, 4, 3)), np.full((25, 4, 3), np.nan), np.ones((25, 4, 1))])
def test_scores_that_never_differ_measure_nothing(pilot):
    assert (pilot_noise(pilot, 20), pilot_spread(pilot, EFFECTS, 15)) == (None, None)
