"""Memory as code: the workspace lasts for the whole episode."""

import re
from pathlib import PurePosixPath

from ablate.conditions.memory.protocol import MEMORY_READ, Claim, Host, Memory
from ablate.episode.transcript import ToolCall
from ablate.tasks.protocol import Step

_NAME = re.compile(r"[\w.-]+")
_IMPORTED = re.compile(r"\b(?:import|from|-m)\s+(\w+)")
_GLOB = re.compile(r"\*(\.\w+)")


class Code(Memory):
    claim = Claim("scripts and notes in a workspace", needs_shell=True, keeps_workspace=True)
    instructions = (
        "Your files are your memory: keep what you learn there, as scripts and notes, and use them later."
    )

    async def start(self, host: Host, opening: Step) -> None:
        self._host = host
        self._kept: set[str] = set()

    def after_tool(self, call: ToolCall, output: str) -> None:
        # Writing over a file is not using it, and neither is listing it.
        if call.name != "write_file" and self._names_kept_file(
            output if call.name == "search_files" else call.arguments
        ):
            self._host.record(MEMORY_READ)

    async def after_turn(self, reply: str) -> None:
        self._kept = {PurePosixPath(path).name for path in self._host.workspace.paths()}

    def _names_kept_file(self, text: str) -> bool:
        text = text.replace("\\n", " ")
        names = {*_NAME.findall(text), *(f"{module}.py" for module in _IMPORTED.findall(text))}
        suffixes = tuple(_GLOB.findall(text))
        return any(name in names or name.endswith(suffixes) for name in self._kept)
