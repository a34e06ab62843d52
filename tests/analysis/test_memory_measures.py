"""The memories other than skills, whose measures are counted in tests/conditions/test_skills.py."""

import pytest

from ablate.analysis.memory import MEASURES, mean_over_games, measure
from ablate.episode.records import Event, Inherited, Start, ToolRun
from ablate.reporting.memory import episode_measures
from ablate.simulator.prompt import Answer
from ablate.simulator.server import Simulator
from tests.support.games import CLEAR
from tests.support.runs import play, tiny, using


def defined(measures):
    assert list(measures) == list(MEASURES)
    return {name: value for name, value in measures.items() if value is not None}


def start(keeps_workspace=True):
    return Start(1, {"memory._target_": "mine.Memory"}, None, 0, 0.0, keeps_workspace)


def wrote(files):
    return ToolRun(1, "write_file", "", files)


def test_prose_has_only_duplicates(tmp_path):
    calls = [("remember", {"entry": entry}) for entry in ("Red kills.", "red  kills.", "", "Blue is safe.")]
    with Simulator(player=using(lambda: calls)) as simulator:
        results = play(tmp_path, simulator, *tiny(tmp_path), "memory=none,prose", "limits.actions=1")
    none, prose = (defined(episode_measures(played)) for played in results.played)
    assert (none, prose) == ({}, {"records": 3, "duplicate_groups": 1})


@pytest.mark.parametrize("mode", ["agentic", "always"])
def test_a_manual_has_duplicates_and_revisions(tmp_path, mode):
    drafts = iter([[("Red", "Safe."), ("Blue", "Kills.")], [("Red", "kills.")]])

    def player(prompt):
        last = prompt.entries[-1]
        if "Add to your manual" in last.text:
            return Answer("\n\n".join(map("\n".join, next(drafts))))
        if not prompt.tools or last.kind == "tool_result":
            return Answer(CLEAR)
        return Answer(calls=tuple(("save_learning", {"title": a, "text": b}) for a, b in next(drafts)))

    overrides = (*tiny(tmp_path), "memory=learnings", f"memory.mode={mode}", "limits.actions=2")
    with Simulator(player=player) as simulator:
        (played,) = play(tmp_path, simulator, *overrides).played
    assert defined(episode_measures(played)) == {"records": 2, "duplicate_groups": 1, "revised_share": 1 / 2}


def test_a_library_that_was_never_used_has_counts_of_zero_and_no_rates():
    unused = Start(1, {"memory._target_": "ablate.conditions.memory.skills.memory.Skills"}, None, 0, 0.0)
    assert defined(measure([unused])) == {"records": 0, "duplicate_groups": 0, "proposals": 0}


def test_kept_files_have_duplicates_and_revisions():
    writes = [
        Inherited("maze", 0, {"workspace/notes.md": "old", "memory/other.md": "x"}, ["maze"]),
        wrote({"a.py": "1", "b.py": "1", "c.py": "2", "actions.json": "1", "notes.md": "new"}),
        wrote({"b.py": "1+x", "actions.json": "2"}),
    ]
    assert defined(measure([start(), *writes])) == {
        "records": 4,
        "duplicate_groups": 1,
        "revised_share": 1 / 4,
    }
    assert defined(measure([start(keeps_workspace=False), *writes])) == {}


def test_a_world_models_proposals_are_the_programs_that_it_backtested():
    tested, passed = Event(1, "backtest"), Event(1, "backtest_passed")
    first, second, untested = (wrote({"world_model.py": version}) for version in "123")
    assert defined(measure([start(), first, tested, tested, second, tested, passed, untested])) == {
        "records": 1,
        "duplicate_groups": 0,
        "revised_share": 1,
        "proposals": 2,
        "passed_share": 1 / 2,
    }


def test_a_game_counts_once_and_an_empty_measure_is_not_a_zero():
    episodes = [("a", 0.2), ("a", 0.4), ("a", None), ("b", 0.7), ("c", None)]
    means = mean_over_games((game, measure([]) | {"best_f1": f1}) for game, f1 in episodes)
    assert defined(means) == {"best_f1": 0.5}
