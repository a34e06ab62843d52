"""Each command and the Python API, as a whole process."""

import subprocess
import sys
import tempfile
import time
from statistics import median
from urllib.request import urlopen

import pandas as pd
import pytest

from ablate.simulator.server import Simulator
from tests.benchmarks.rig import Wanderer, environment
from tests.support.runs import ONE_CELL, ablate

ON_THE_DEMO = [
    "--help",
    "list",
    "plan",
    "run name=demo",
    "report results/demo",
    "card results/demo",
    "compare results/demo/episodes.csv --factors reasoning,history",
    "export results/demo retain-compact maze --out OUT",
    "publish results/demo --out OUT",
]


def succeed(folder, *arguments):
    done = ablate(*arguments, cwd=folder, env=environment())
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    succeed(folder, "run", "name=demo")
    return folder


@pytest.mark.parametrize(
    ("setting", "rounds"),
    [("experiment=two_by_two", 3), ("experiment=full", 1), ("executor=ray", 1), ("suite=coding", 1)],
)
def test_a_whole_experiment(benchmark, tmp_path, setting, rounds):
    benchmark.pedantic(lambda: succeed(tempfile.mkdtemp(dir=tmp_path), "run", setting), rounds=rounds)


def test_opening_the_ui(benchmark, demo):
    """Until its page has been served."""

    def open_and_stop():
        command = [sys.executable, "-m", "ablate", "ui", "--port=0"]
        with subprocess.Popen(command, cwd=demo, env=environment(), stdout=subprocess.PIPE, text=True) as ui:
            urlopen(next(line.strip() for line in ui.stdout if "http://127.0.0.1:" in line)).close()
            ui.terminate()

    benchmark.pedantic(open_and_stop, rounds=3)


@pytest.mark.parametrize("memory", ["none", "prose", "code", "learnings", "skills", "world_model"])
def test_a_memory_in_use(benchmark, record, tmp_path, memory):
    """The simulator's own player calls the memory's tools."""
    arguments = tmp_path, "run", *ONE_CELL, f"memory={memory}", "name=one"
    benchmark.pedantic(succeed, arguments, rounds=1)
    record(actions=int(pd.read_csv(tmp_path / "results/one/episodes.csv")["actions"].sum()))


@pytest.mark.parametrize("command", ON_THE_DEMO)
def test_a_command(benchmark, demo, command):
    benchmark.pedantic(
        lambda: succeed(demo, *command.replace("OUT", f"out{time.time_ns()}").split()), rounds=3
    )


@pytest.mark.parametrize("code", ["import ablate", "import ablate; ablate.load('results/demo').effects"])
def test_the_python_api(benchmark, demo, code):
    benchmark.pedantic(
        subprocess.run, ([sys.executable, "-c", code],), {"cwd": demo, "check": True}, rounds=3
    )


@pytest.mark.parametrize("model", ["openai", "anthropic"])
@pytest.mark.parametrize("suite", ["probes", "public"])
def test_the_first_request(benchmark, record, request, tmp_path, encoding, suite, model):
    """It is the preflight's."""
    games = ["suite=folder", f"suite.dir={request.getfixturevalue('arc_games')}"] if suite == "public" else []
    waits = []

    def start():
        player = Wanderer()
        with Simulator(player=player) as server:
            began = time.monotonic()
            command = [
                sys.executable,
                "-m",
                "ablate",
                "run",
                f"model={model}",
                f"model.base_url={server.url}",
            ]
            with subprocess.Popen(
                [*command, *games],
                cwd=tempfile.mkdtemp(dir=tmp_path),
                env=environment() | {"XDG_CACHE_HOME": str(tmp_path)},
                stdout=subprocess.DEVNULL,
            ) as run:
                while not player.asked_at and run.poll() is None:
                    time.sleep(0.01)
                run.kill()
        waits.append(player.asked_at[0] - began)

    benchmark.pedantic(start, rounds=6)
    record(seconds=round(median(waits[1:]), 2), seconds_with_games_to_compile=round(waits[0], 2))
