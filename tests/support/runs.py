"""Short ways to play an experiment and to look at what the server received."""

import asyncio
import subprocess
import sys
from collections import defaultdict
from itertools import cycle

from ablate.config.grid import load_design
from ablate.reporting.results import Results
from ablate.runner.prepare import check_access, prepare
from ablate.runner.run import run_session
from ablate.runner.session import open_session
from ablate.simulator.prompt import Answer
from tests.support.games import write_game

ONE_CELL = ("reasoning=retain", "history=compact", "seeds=1")
SUMMARY = "What I know so far."


def play(folder, simulator, *overrides):
    """Everything that `ablate run` does before it writes tables and MLflow."""
    server = [f"model.base_url={simulator.url}"] if simulator else []
    design = load_design(
        [f"results_dir={folder / 'results'}", "preflight=false", *server, *overrides], folder
    )
    check_access(design)
    with open_session(prepare(design)) as session:
        asyncio.run(run_session(session))
    return Results(design.folder)


def tiny(folder, baselines=(200, 200, 200)):
    """Overrides for one small game in which waiting goes on for as long as the test likes."""
    if not (folder / "games").exists():
        write_game(folder / "games", baseline_actions=list(baselines))
    suite = ("suite=folder", f"suite.dir={folder / 'games'}")
    return (*suite, "frames=hex", "max_frames=1", "window=30000", *ONE_CELL)


def wants_summary(prompt):
    return "summarise" in prompt.entries[-1].text.lower()


def saying(*replies, reasoning="Thinking it over. " * 10):
    """A player that gives these replies in turn, over and over, and a summary when asked for one."""
    script = cycle(replies)

    def player(prompt):
        return Answer(SUMMARY if wants_summary(prompt) else next(script), reasoning)

    return player


def using(calls, reply="ACTION2"):
    """A player that makes `calls()` at the start of each turn, and then replies."""

    def player(prompt):
        if wants_summary(prompt):
            return Answer(SUMMARY, "Looking back.")
        if prompt.entries[-1].kind == "tool_result":
            return Answer(reply, "That will do. " * 10)
        return Answer("", "A tool would help. " * 10, tuple(calls()))

    return player


def by_episode(simulator):
    episodes = defaultdict(list)
    for request in simulator.requests:
        episodes[request.body.get("prompt_cache_key")].append(request)
    return list(episodes.values())


def only(results):
    """The summary and the card of an experiment's one episode."""
    (played,), (card,) = results.played, results.cards.values()
    return played.summary, card


def ablate(*arguments, cwd, **options):
    command = [sys.executable, "-m", "ablate", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=240, **options)
