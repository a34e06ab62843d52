"""Many episodes at once, every public game, and a long episode resumed."""

import os
import shutil
import time
from statistics import median

import pytest

from ablate.simulator.behaviour import Behaviour, Fault
from ablate.simulator.server import Simulator
from tests.benchmarks.rig import ABLATE, SHORT, Wanderer, environment, episodes, unlimited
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
    assert len(player.episodes_began_at) == IN_FLIGHT
    first, all_begun = player.asked_at[0], player.episodes_began_at[-1]

    def share_of_ideal(start, end):
        calls = sum(start <= moment < end for moment in player.asked_at)
        return round(calls / (end - start) / (IN_FLIGHT / LATENCY), 3)

    record(
        # Up to the earliest moment at which an episode could have ended.
        share_with_all_in_flight=share_of_ideal(all_begun, first + CALLS * LATENCY),
        share_from_first_to_last=share_of_ideal(first, player.asked_at[-1] + LATENCY),
        seconds_to_open_the_games=round(all_begun - report["play_began_at"], 1),
        mb_at_peak=report["peak"] // 10**6,
    )


def test_the_public_games(benchmark, record, tmp_path, server, arc_games):
    def run(actions):
        folder = tmp_path / str(actions)
        folder.mkdir()
        arms = "reasoning=retain", "history=truncate,compact"
        (report,) = episodes(ABLATE, folder, server, arc_games, [actions], *arms)
        parts = {"all": "**/*", "journals": "*/journals/**/*", "viewer": "*/viewer/**/*"}
        return report | {
            part: sum(file.stat().st_size for file in folder.glob(f"*/results/{pattern}") if file.is_file())
            for part, pattern in parts.items()
        }

    short, long = run(SHORT), benchmark.pedantic(run, [SHORT + 300], rounds=1)
    added = long["actions"] - short["actions"]
    record(
        actions=long["actions"],
        cpu_ms_in_play=round(1000 * (long["play_cpu"] - short["play_cpu"]) / added, 2),
        bytes_with_fixed_costs=long["all"] // long["actions"],
        **{f"bytes_{part}": (long[part] - short[part]) // added for part in ("all", "journals", "viewer")},
    )


def test_the_community_games(benchmark, record, tmp_path, server):
    """Other people's games, with baselines of ours: nearly none has real ones."""
    if not (folder := os.environ.get("COMMUNITY_GAMES")):
        pytest.skip("set COMMUNITY_GAMES to the environment_files of theredbluepill/arc-interactive")
    games = unlimited(folder, tmp_path / "games")
    # Under random play, each of their steps takes longer than the last, up to minutes.
    for game in ("fi01", "gc01"):
        shutil.rmtree(games / game)
    job = ABLATE, tmp_path, server, games, [1, SHORT, SHORT + 50], "reasoning=retain", "history=compact"
    _, short, long = benchmark.pedantic(episodes, job, rounds=1)
    added = long["actions"] - short["actions"]
    record(games=len(list(games.iterdir())), cpu_ms=round(1000 * (long["cpu"] - short["cpu"]) / added, 2))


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
