import os
from itertools import product
from string import ascii_lowercase

from ablate.reporting.lineage.sources import trace_folder
from ablate.reporting.lineage.tables import write_lineage

SCRIPTS, LEVELS, START = 5000, 10, 1_774_094_400
FUNCTION = """
def step{number}(grid, start):
    seen, queue = {{start}}, [start]
    for row, column in queue:
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            cell = (row + down, column + across)
            if cell not in seen and grid[cell[0]][cell[1]] != {number}:
                seen.add(cell)
                queue.append(cell)
    return seen
"""


def test_five_thousand_scripts(benchmark, tmp_path):
    """From files to tables and graph. Each script has 43 lines, and a function that all the others have."""
    stems = ["".join(letters) for letters in product(ascii_lowercase, repeat=2)]
    names = [f"{stems[index % len(stems)]}{index}" for index in range(SCRIPTS)]
    (tmp_path / "work").mkdir()
    for index, name in enumerate(names):
        functions = (FUNCTION.format(number=n) for n in (0, 1 + index % 90, 100 + index, 9000 + index))
        file = tmp_path / "work" / f"{name}.py"
        file.write_text(f"import {names[index // 2]}\nROWS = 19\n{''.join(functions)}print(step0)\n")
        os.utime(file, (START + index, START + index))
    rows = (f"{level},{START + level * SCRIPTS // LEVELS}\n" for level in range(1, LEVELS + 1))
    (tmp_path / "levels.csv").write_text("level,cleared_at\n" + "".join(rows))

    def run():
        episodes = trace_folder(tmp_path / "work", tmp_path / "levels.csv")
        write_lineage(episodes, tmp_path / "out")
        return episodes[0].counts

    counts = benchmark.pedantic(run, rounds=1)
    assert (counts["scripts"], counts["scripts_unparsed"]) == (SCRIPTS, 0)
    assert benchmark.stats["max"] < 10
