"""Many episodes at once, every public game, and a long episode resumed."""

import time
from statistics import median

import pytest

from ablate.simulator.behaviour import Behaviour, Fault
from ablate.simulator.server import Simulator
from tests.benchmarks.rig import ABLATE, Wanderer, environment, episodes, unlimited
from tests.support.runs import ablate

IN_FLIGHT, LATENCY, CALLS = 1000, 5, 20


@pytest.mark.parametrize(("folder", "count"), [("", 25), ("ls20", 1)], ids=["all_games", "ls20"])
def test_a_thousand_episodes_in_flight(benchmark, record, tmp_path, encoding, arc_games, folder, count):
    """Each fills its window. The ideal is that every episode has a call under way at every moment."""
    player, games = Wanderer(), unlimited(arc_games / folder, tmp_path / "games")
    settings = "harness=arc_standard", f"seeds={IN_FLIGHT // count}", f"concurrency={IN_FLIGHT}"
    with Simulator(Behaviour(encoding=encoding, latency=LATENCY), player) as server:
        job = ABLATE, tmp_path, server, games, [CALLS], *settings
        (report,) = benchmark.pedantic(episodes, job, rounds=1)
    assert report["actions"] == IN_FLIGHT * CALLS
    seconds = player.asked_at[-1] + LATENCY - player.asked_at[0]
    record(
        share_of_ideal=round(len(player.asked_at) / seconds / (IN_FLIGHT / LATENCY), 3),
        seconds_to_open_the_games=round(player.asked_at[0] - report["play_began_at"], 1),
        mb_at_peak=report["peak"] // 10**6,
    )


def test_the_public_games(benchmark, record, tmp_path, server, arc_games):
    job = ABLATE, tmp_path, server, arc_games, [300], "reasoning=retain", "history=truncate,compact"
    (report,) = benchmark.pedantic(episodes, job, rounds=1)
    (results,) = tmp_path.glob("*/results")

    def per_action(pattern):
        files = filter(lambda path: path.is_file(), results.glob(pattern))
        return sum(file.stat().st_size for file in files) // report["actions"]

    record(
        actions=report["actions"],
        cpu_ms_in_play=round(1000 * report["play_cpu"] / report["actions"], 2),
        bytes_per_action=per_action("**/*"),
        journals=per_action("*/journals/**/*"),
        viewer=per_action("*/viewer/**/*"),
    )


@pytest.mark.parametrize("game", ["ls20", "ft09"])
def test_resuming_two_thousand_actions(benchmark, record, tmp_path, encoding, arc_games, game):
    """From the start of the command to its first request."""
    player, games = Wanderer(), unlimited(arc_games / game, tmp_path / "games")
    spent_quota = Behaviour(encoding=encoding, faults=[Fault(kind="quota", from_request=2001)])
    with Simulator(spent_quota, player) as server:
        settings = (
            *("model=openai", f"model.base_url={server.url}", "suite=folder", f"suite.dir={games}"),
            *("harness=arc_standard", "seeds=1", "preflight=false"),
        )
        assert ablate("run", *settings, cwd=tmp_path, env=environment()).returncode == 1
        assert len(player.asked_at) == 2000
        waits = []

        def resume():
            server.behaviour = Behaviour(encoding=encoding, faults=[Fault(kind="quota", from_request=2)])
            began = time.monotonic()
            ablate("run", *settings, cwd=tmp_path, env=environment())
            waits.append(player.asked_at[-1] - began)

        benchmark.pedantic(resume, rounds=3)
    assert len(player.asked_at) == 2003
    record(seconds_to_first_request=round(median(waits), 2))
