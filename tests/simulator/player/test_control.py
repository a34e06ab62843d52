"""The player as a positive control, on real games."""

import asyncio
from statistics import mean, stdev

import pytest

from ablate.simulator.player import play
from ablate.simulator.prompt import Entry, Prompt
from ablate.tasks.arc.suites import FolderSuite, ProbeSuite
from tests.support.games import HEX, OFFICIAL

T_95_FOR_NINE_GAMES = 2.306


async def episode(task, seed, remember, turns=1000):
    """The last step of one play. `read_plan` raises if a reply holds no legal action."""
    steps, history = [await task.start()], []
    for _ in range(turns):
        history = [*(history if remember else []), Entry("user", task.render(steps))]
        answer = play(Prompt((Entry("system", task.instructions), *history), seed=seed))
        history += [Entry("reasoning", answer.reasoning), Entry("assistant", answer.text)]
        steps = [await task.act(task.read_plan(answer.text)[0])]
        if forced := task.forced_action():
            steps.append(await task.act(forced))
        if steps[-1].ending:
            break
    return steps[-1]


def probe_endings(remember):
    suite = ProbeSuite()
    return [
        [asyncio.run(episode(suite.open(game, seed, HEX), seed, remember)) for seed in range(3)]
        for game in suite.games()
    ]


@pytest.fixture(scope="module")
def remembering():
    return probe_endings(remember=True)


def test_with_everything_in_view_it_clears_levels_in_every_probe(remembering):
    assert all(mean(step.levels for step in game) >= 1 for game in remembering)


def test_it_beats_itself_seeing_only_the_newest_observation(remembering):
    gains = [
        mean(step.score for step in whole) - mean(step.score for step in newest)
        for whole, newest in zip(remembering, probe_endings(remember=False), strict=True)
    ]
    assert min(gains) > 0
    assert mean(gains) > T_95_FOR_NINE_GAMES * stdev(gains) / len(gains) ** 0.5


def test_it_plays_every_public_game_legally_and_clears_some_level(arc_games):
    suite = FolderSuite(arc_games)
    endings = [
        asyncio.run(episode(suite.open(game, 0, OFFICIAL), 0, True, turns=25)) for game in suite.games()
    ]
    assert any(step.levels for step in endings)
