"""The harness's CPU and disk per action at a full 175,000-token window, in ARC's frame format."""

import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from ablate.simulator.behaviour import Behaviour
from ablate.simulator.process import simulator_process
from tests.support.games import write_game
from tests.support.runs import play

SHORT = 30
# One frame an action for ever, and a board that keeps changing.
ENDLESS = """
from arcengine import ARCBaseGame, Camera, Level, Sprite
import numpy as np


class Tiny(ARCBaseGame):
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        board = np.kron(self.random.integers(0, 16, (8, 8)), np.ones((8, 8), int))
        level = Level(sprites=[Sprite(board.tolist())])
        super().__init__("tiny", [level], Camera(), available_actions=[1, 2, 3, 4])

    def step(self):
        row, column = self.random.integers(0, 16, 2) * 4
        pixels = self.current_level.get_sprites()[0].pixels
        pixels[row : row + 4, column : column + 4] = self.random.integers(16)
        self.complete_action()
"""


# The model server is another process, so this one's CPU time is the harness's and the game's.
@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize("actions", [330, 3030])
@pytest.mark.parametrize("cell", ["reasoning=discard history=truncate", "reasoning=retain history=compact"])
def test_cost_per_action(benchmark, tmp_path, encoding, cell, actions):
    """A long run less a short one, so that start-up cancels. Journal, card evidence and game are included."""
    write_game(tmp_path / "games", source=ENDLESS, baseline_actions=[100_000])
    suite = ["suite=folder", f"suite.dir={tmp_path / 'games'}", "seeds=1", f"model.encoding={encoding}"]
    spent = {SHORT: [], actions: []}

    def run(count):
        began = time.process_time()
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (played,) = play(folder, server, *suite, *cell.split(), f"limits.actions={count}").played
        spent[count].append(time.process_time() - began)
        assert played.summary.actions == count
        assert played.summary.evidence.largest_context > 155_000
        return played

    with simulator_process(Behaviour(encoding=encoding)) as url:
        server = SimpleNamespace(url=url)
        for _ in range(4):
            run(SHORT)
        played = benchmark.pedantic(run, (actions,), rounds=3)
    figures = {
        "cpu_ms_per_action": round(1000 * (min(spent[actions]) - min(spent[SHORT])) / (actions - SHORT), 2),
        "disk_bytes_per_action": played.journal.stat().st_size // actions,
    }
    benchmark.extra_info.update(figures)
    print(f"\n{cell}, {actions} actions, {encoding}: {figures}")
