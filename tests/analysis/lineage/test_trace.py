from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablate.analysis.lineage import Command, Write, counts, trace


def function(name, number=1):
    return f"def {name}(grid):\n    return [cell + {number} for row in grid for cell in row if cell]\n"


def outcomes(lineage):
    return {(script.path, script.level): lineage.outcome(script).value for script in lineage.scripts}


def source(text):
    return trace([Write(1, "a.py", text)], 1).scripts[0].source


def test_a_workspace_with_every_outcome():
    history = [
        Write(1, "cur9.py", "ROWS, COLS = 19, 19\nSTART = (3, 4, 5)\nsel=0\nprint(sel)\n"),
        Write(1, "parse.py", '"""Reads boards."""\nimport re\n' + function("load")),
        Write(1, "show.py", "from parse import load\n" + function("draw", 2)),
        Write(1, "sim1.py", "STEP = 2\n" + function("rules", 3) + function("layout", 4)),
        Write(1, "broken.py", "import parse\ndef oops(:\n"),
        Write(1, "probe.py", "print(1)\n"),
        Write(2, "plan.py", "exec(open('cur9.py').read().split(\"sel=\")[0])\n"),
        Write(2, "view.py", function("render", 2).replace("    return", "    # same body\n    return")),
        Write(2, "sim_l2.py", function("rules", 3) + "def move(step): pass\n"),
        Command(2, "python probe.py"),
    ]
    lineage = trace(history, levels=2)
    assert outcomes(lineage) == {
        ("cur9.py", 1): "reused_by_reference",
        ("parse.py", 1): "abandoned",
        ("show.py", 1): "reused_by_copying",
        ("sim1.py", 1): "rewritten",
        ("broken.py", 1): "abandoned",
        ("probe.py", 1): "abandoned",
        ("plan.py", 2): "no_boundary",
        ("view.py", 2): "no_boundary",
        ("sim_l2.py", 2): "no_boundary",
    }
    assert {name: count for name, count in counts(lineage).items() if count} == {
        "boundaries": 1,
        "scripts": 9,
        "scripts_unparsed": 1,
        "scripts_level_named": 1,
        "scripts_before_boundary": 6,
        "reused_by_reference": 1,
        "reused_by_copying": 1,
        "rewritten": 1,
        "abandoned": 3,
        "rewritten_including_reused": 1,
        "abandoned_but_in_commands": 1,
        "references_within": 1,
        "references_across": 1,
        "copies_across": 1,
        "referenced_scripts": 2,
        "referenced_run_on_import": 1,
        "referenced_with_numbers": 1,
        "referenced_numbers": 6,
        "new_versions": 1,
        "new_versions_compared": 1,
        "functions_before_rewrite": 2,
        "functions_dropped": 1,
        "constants_to_parameters": 1,
    }


@pytest.mark.parametrize(
    ("path", "text", "referenced"),
    [
        ("sim.py", "def f():\n    import sim as s", True),
        ("sim.py", "src = open('/work/space/sim.py').read()\nexec(src[:90])", True),
        ("sim.py", "importlib.util.spec_from_file_location('s', './sim.py')", True),
        ("sim.py", "importlib.import_module('sim')", True),
        ("lib/sim.py", "from lib import sim", True),
        ("lib/sim.py", "sys.path.append('lib')\nimport sim", True),
        ("lib/__init__.py", "import lib", True),
        ("lib/json.py", "import json", False),
        ("sim.py", "import other.sim", False),
        ("sim.py", "# import sim\nprint(open('sim.py').read(), 'import sim')", False),
    ],
)
def test_ways_to_reference(path, text, referenced):
    assert len(trace([Write(1, path, "x = 1"), Write(2, "user.py", text)], 2).references) == referenced


@pytest.mark.parametrize(
    ("between", "levels"),
    [
        ([], [1]),
        ([Write(2, "a.py", "x = 1")], [1]),
        ([Write(2, "a.py", "x = 2")], [2]),
        ([Write(2, "a.py", None)], []),
    ],
)
def test_a_reference_means_the_version_that_was_there(between, levels):
    history = [Write(1, "a.py", "x = 1"), *between, Write(2, "b.py", "import a"), Write(3, "a.py", "x = 3")]
    assert [link.origin.level for link in trace(history, 3).references] == levels


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("sim4", "sim5b", True),
        ("sim", "sim_level2_v3", True),
        ("l1_solve", "l2_solve_final", True),
        ("l1", "l2", True),
        ("solve", "solver", False),
        ("bfs2", "dfs2", False),
        ("a/__init__", "b/__init__", False),
    ],
)
def test_versions_are_told_by_name(old, new, same):
    assert len(trace([Write(1, f"{old}.py", "1"), Write(2, f"{new}.py", "2")], 2).rewrites) == same


@pytest.mark.parametrize(
    ("new", "opened"),
    [
        ("S3 = int(sys.argv[1])", True),
        ("parser.add_argument('--s3')", True),
        ("S3 = -1\ndef solve(s3=S3): pass", True),
        ("S3 = 1\ndef solve(s3): pass", False),
        ("S3 = 1", False),
    ],
)
def test_constants_that_became_parameters_and_back(new, opened):
    found = counts(trace([Write(1, "a.py", "S3 = -1"), Write(2, "a.py", new), Write(3, "a.py", "S3 = 7")], 3))
    assert found["constants_to_parameters"] == found["parameters_to_constants"] == opened


def test_a_main_block_does_not_run_on_import():
    quiet = source("class A:\n    def f(self): return 1\nif __name__ == '__main__':\n    print(1, 2)")
    assert (quiet.runs_on_import, quiet.numbers_on_import, quiet.functions) == (False, 0, {"A.f"})


def test_a_script_that_was_cut_off_gives_what_it_can_and_is_not_compared():
    cut = Write(2, "sim.py", "import base\nGRID = [\n    (1, 2),\n", partial=True)
    found = counts(trace([Write(1, "base.py", ""), Write(1, "sim.py", function("f")), cut], 2))
    assert (found["references_across"], found["new_versions"], found["functions_dropped"]) == (1, 1, 0)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 50_000,
        "x = " + "-" * 100_000 + "1",
        "x = 1" + "+1" * 50_000,
        "\0",
        "import " + "a." * 90_000 + "a",
        "'\ud800'",
        "x=1\n" * 10**6,
    ],
    ids=range(7),
)
def test_unloadable_scripts_are_counted_and_nothing_more(text):
    assert counts(trace([Write(1, "a.py", text)], 2))["scripts_unparsed"] == 1


def test_deep_scripts_are_read_and_none_is_run(tmp_path):
    text = f"open({str(tmp_path / 'ran')!r}, 'w')\nx = 1" + "+1" * 1500
    assert source(text).numbers_on_import == 1501
    assert not (tmp_path / "ran").exists()


def test_notes():
    first = "# Game\n## Level 1\nwalls block\n### Turn 3\nred kills\n"
    second = first + "## CORRECTION after action 40\n```\n# L9 in code\n```\n"
    third = second.replace("red", "blue")
    history = [Write(1, "notes.md", first), Write(2, "notes.md", second), Write(2, "notes.md", third)]
    (notes,) = trace([*history, Write(2, "CLAUDE.md", "# Level 1"), Write(2, "logs.txt", "x")], 2).notes
    assert (notes.writes, notes.revisions) == (3, 1)
    assert notes.growth == {1: len(first), 2: len(third) - len(first)}
    assert notes.outline == {
        "bytes": len(third),
        "bytes_under_level": len(first) - len("# Game\n") + 1,
        "headings": 4,
        "level_headings": 1,
        "turn_headings": 2,
        "correction_headings": 1,
    }


@given(
    st.lists(
        st.tuples(st.integers(1, 4), st.sampled_from(["a1", "a2", "b", "c"]), st.sets(st.integers(0, 2)))
    )
)
def test_copying_agrees_with_a_comparison_of_every_pair(files):
    history = [
        Write(level, f"{name}.py", "".join(function(f"f{n}", n) for n in bodies))
        for level, name, bodies in sorted(files, key=lambda file: file[0])
    ]
    lineage = trace(history, 4)
    scripts = lineage.scripts

    def gained(new):
        versions = [old for old in scripts[: scripts.index(new)] if old.path[0] == new.path[0]]
        return new.source.functions.difference(*(old.source.functions for old in versions))

    assert lineage.fates["reused_by_copying"] == {
        old
        for old, new in product(scripts, repeat=2)
        if old.level < new.level and old.source.functions & gained(new)
    }
