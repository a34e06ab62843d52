import os
import re

import pytest

from ablate.simulator.behaviour import Behaviour
from ablate.simulator.server import Simulator
from tests.benchmarks.rig import Wanderer, unlimited


@pytest.fixture(scope="session")
def encoding():
    if not os.environ.get("TIKTOKEN_CACHE_DIR"):
        pytest.skip("set TIKTOKEN_CACHE_DIR to a copy of o200k_base")
    return "o200k_base"


@pytest.fixture
def server(encoding, monkeypatch):
    """It streams an event for every word, where the simulator would send two for a whole reply."""
    for module in ("responses.stream", "messages.stream", "chat.reply"):
        monkeypatch.setattr(f"ablate.simulator.{module}.pieces", re.compile(r"\w+ ?|\W").findall)
    with Simulator(Behaviour(encoding=encoding, window=10**7), Wanderer()) as simulator:
        yield simulator


@pytest.fixture(scope="session")
def ls20(arc_games, tmp_path_factory):
    return unlimited(arc_games / "ls20", tmp_path_factory.mktemp("games"))


@pytest.fixture
def record(benchmark, capsys):
    """Keeps figures with the benchmark's own, and prints them."""

    def record(**figures):
        benchmark.extra_info.update(figures)
        with capsys.disabled():
            print(f"\n{benchmark.name}: {figures}")

    return record
