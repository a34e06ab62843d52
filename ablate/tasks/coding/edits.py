"""Edits, as SEARCH/REPLACE blocks or as a diff, and how they are applied."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ablate.sandbox.workspace import Workspace
from ablate.tasks.protocol import NoActionError
from ablate.tools import ToolError

EDIT = "edit "
SEARCH = "<<<<<<< SEARCH"
_REPLACEMENT = re.compile(
    r"^<{5,9} ?SEARCH *\n((?:(?!<{5}).*\n)*?)={5,9} *\n((?:(?!<{5}|={5,9} *\n).*\n)*?)>{5,9} ?REPLACE *$",
    re.MULTILINE,
)
_PATH = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[a-z]{1,5}\b")
_DIFF_FILE = re.compile(r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Update|Add) File: )(\S+).*\n", re.MULTILINE)


class Edit(NamedTuple):
    path: str
    old: str
    """Empty to create the file."""
    new: str


def spell(edits: Sequence[Edit]) -> str:
    return EDIT + json.dumps(edits, ensure_ascii=False)


def edits_in(action: str) -> list[Edit]:
    return [Edit(*fields) for fields in json.loads(action.removeprefix(EDIT))]


def read_replacements(reply: str) -> tuple[list[Edit], str]:
    """The edits, and the reply without them. A block that names no file is for the file before it."""
    *pieces, tail = _REPLACEMENT.split(reply)
    if any(re.search(r"^[ \t]*<{5,9} ?SEARCH", text, re.MULTILINE) for text in (*pieces[::3], tail)):
        raise NoActionError(
            f"Nothing was done. {SEARCH}, ======= and >>>>>>> REPLACE must each start a line."
        )
    edits: list[Edit] = []
    rest = ""
    for before, old, new in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        lines = [line for line in before.split("\n") if line.strip() and not re.fullmatch(r"```\w*", line)]
        names = _PATH.findall(lines[-1]) if lines else []
        if not names and not edits:
            raise NoActionError(f"Nothing was done. Put the file's path on the line before {SEARCH}.")
        edits.append(Edit(names[-1] if names else edits[-1].path, old, new))
        rest += before.removesuffix(f"{edits[-1].path}\n")
    return edits, rest + tail


def read_diff(text: str) -> Iterator[Edit]:
    """Each hunk is found by its lines and not by its numbers, which models often get wrong."""
    _, *pieces = _DIFF_FILE.split(text)
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        body = re.split(r"^(?:--- |diff |\*\*\* )", body, flags=re.MULTILINE)[0]
        for hunk in re.split(r"^@@.*\n", body, flags=re.MULTILINE):
            lines = [line or " " for line in hunk.rstrip("\n").split("\n")]
            old, new = (
                "".join(f"{line[1:]}\n" for line in lines if line[0] in kept) for kept in (" -", " +")
            )
            if old != new:
                yield Edit(path, old, new)


def apply_edits(edits: Sequence[Edit], workspace: Workspace) -> str:
    """Writes nothing unless every edit finds its place. Raises ToolError."""
    texts: dict[str, str] = {}
    for path, old, new in edits:
        path = path.removeprefix("./")
        if not old:
            if path in workspace.paths():
                raise ToolError(f"{path} exists, so the edit must quote the lines that it replaces")
            texts[path] = new
            continue
        text = texts[path] if path in texts else workspace.read(path)
        if old not in text:  # Part of a line will do.
            old, new = old.removesuffix("\n"), new.removesuffix("\n")
        if (count := text.count(old)) != 1:
            raise ToolError(f"the text to replace occurs {count} times in {path}, and must occur once")
        texts[path] = text.replace(old, new)
    for path, text in texts.items():
        workspace.write(path, text)
    return f"Edited {', '.join(texts)}."
