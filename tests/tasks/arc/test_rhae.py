import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablate.tasks.arc.rhae import rhae


@given(
    st.lists(st.tuples(st.integers(0, 600), st.integers(0, 900)), min_size=1, max_size=10), st.integers(0, 10)
)
def test_it_equals_the_toolkits_scorer(toolkit, levels, cleared):
    scorer = toolkit.EnvironmentScoreCalculator()
    for index, (baseline, actions) in enumerate(levels):
        scorer.add_level(index + 1, index < cleared, actions, baseline)
    baselines, actions = zip(*levels, strict=True)
    assert rhae(baselines, actions[:cleared]) == scorer.to_score().score


@pytest.mark.parametrize(
    ("cleared", "score"), [([], 0), ([13], 3.571428571), ([44, 45], 9.107142857), ([143], 0.084530854)]
)
def test_plays_of_ls20_that_meet_each_cap(cleared, score):
    assert rhae([22, 123, 73, 84, 96, 192, 186], cleared) == pytest.approx(score)


def test_it_reproduces_the_official_scorecards(shared_data):
    scores = []
    for path in (shared_data / "scorecards").glob("*.json"):
        card = json.loads(path.read_text())
        (game,) = card["environments"]
        plays = [
            rhae(run["level_baseline_actions"], run["level_actions"][: run["levels_completed"]])
            for run in game["runs"]
        ]
        assert max(plays) == pytest.approx(card["score"], abs=1e-9)
        scores.append(max(plays))
    assert len(scores) == 25
    assert sum(scores) / 25 == pytest.approx(94.7115, abs=1e-4)
