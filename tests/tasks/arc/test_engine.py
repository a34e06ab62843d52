import asyncio
import random

import pytest
from arcengine import GameAction

from ablate.tasks.arc.observation import decode_view
from ablate.tasks.arc.suites import FolderSuite
from tests.support.games import OFFICIAL


async def play_both(task, reference, moves):
    rng = random.Random(0)
    step, expected = await task.start(), reference.observation_space
    for _ in range(moves):
        view = decode_view(step.view)
        assert (view.frames[-1], view.state) == (expected.frame[-1].tobytes(), expected.state.value)
        if step.ending:
            break
        name = rng.choice(view.offered)
        point = {"x": rng.randrange(64), "y": rng.randrange(64)} if name == "ACTION6" else {}
        step = await task.act(" ".join([name, *map(str, point.values())]))
        expected = reference.step(GameAction.from_name(name), data=point)
        assert not expected.full_reset
    return step


def test_every_public_game_plays_as_it_does_in_the_toolkit(arc_games, toolkit, monkeypatch):
    monkeypatch.setenv("OPERATION_MODE", "offline")
    arcade = toolkit.Arcade(environments_dir=str(arc_games))
    suite = FolderSuite(arc_games)
    assert len(suite.games()) == 25
    for game in suite.games():
        step = asyncio.run(play_both(suite.open(game, 0, OFFICIAL), arcade.make(game.version), moves=20))
        card = arcade.get_scorecard().find_environment(game.version)
        assert step.score == pytest.approx(card.score)
