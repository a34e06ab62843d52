from ablate.reporting.lineage.journals import episode_counts
from ablate.reporting.lineage.sources import trace_folder
from ablate.reporting.lineage.tables import write_lineage
from ablate.simulator.prompt import Answer
from ablate.simulator.server import Simulator
from tests.support.games import CLEAR
from tests.support.runs import play, tiny

COMMANDS = [
    "echo 'N = 3' > sim.py; echo 'print(1)' > look.py; echo '# Level 1' >> notes.md",
    "echo 'import sim' > plan.py; echo '# Level 2' >> notes.md; cat look.py",
    "echo 'print(2)' > plan.py; echo '# Level 3' >> notes.md",
]


def player(prompt):
    if prompt.entries[-1].kind == "tool_result":
        return Answer(CLEAR)
    level = sum(entry.kind == "tool_result" for entry in prompt.entries)
    return Answer(calls=(("shell", {"command": COMMANDS[level]}),))


def test_a_kept_workspace_beside_a_wiped_one(tmp_path):
    with Simulator(player=player) as simulator:
        results = play(tmp_path, simulator, *tiny(tmp_path), "memory=none,code")
    wiped, kept = (episode_counts(played.journal, results.folder) for played in results.played)
    names = "boundaries reused_by_reference rewritten abandoned abandoned_but_in_commands notes_revisions"
    assert [kept[name] for name in names.split()] == [2, 1, 1, 1, 1, 0]
    assert [wiped[name] for name in names.split()] == [2, 0, 1, 2, 0, 0]
    assert (kept["notes_level_headings"], wiped["notes_level_headings"]) == (3, 0)

    episodes = trace_folder(results.folder)
    assert ["emptied" in traced.caveat for traced in episodes] == [True, False]
    write_lineage(episodes[1:], tmp_path / "out")
    (graph,) = (tmp_path / "out" / "graphs").glob("*.svg")
    assert "Simulated model" in graph.read_text()
    assert episode_counts(tmp_path / "unplayed.jsonl", results.folder) == {}


def test_inherited_notes_are_not_growth(tmp_path):
    def appending(prompt):
        if prompt.entries[-1].kind == "tool_result":
            return Answer(CLEAR)
        return Answer(calls=(("shell", {"command": "echo 123456789 >> notes.md"}),))

    with Simulator(player=appending) as simulator:
        results = play(tmp_path, simulator, *tiny(tmp_path), "memory=code", "learning.start=warm", "seeds=2")
    first, second = (traced.lineage.notes[0] for traced in trace_folder(results.folder))
    assert len(second.text) == 2 * len(first.text)
    assert first.growth == second.growth == {1: 10, 2: 10, 3: 10}
