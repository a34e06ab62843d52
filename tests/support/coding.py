"""Repair tasks, and replies that act on them."""

import difflib

from ablate.tasks.coding.suite import CodingSuite

SUITE = CodingSuite()
GAMES = {game.name: game for game in SUITE.games()}


def bash(command):
    return f"Let me see.\n\n```bash\n{command}\n```"


def replace(path, old, new):
    return f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"


def repairs(puzzle):
    """For each bug in turn, a reply that undoes it with a unified diff."""
    for done in range(len(puzzle.bugs)):
        before, after = (puzzle.project.sources(puzzle.values, puzzle.bugs[n:]) for n in (done, done + 1))
        (path,) = (path for path in before if before[path] != after[path])
        versions = (sources[path].splitlines(keepends=True) for sources in (before, after))
        yield f"```diff\n{''.join(difflib.unified_diff(*versions, f'a/{path}', f'b/{path}'))}```"
