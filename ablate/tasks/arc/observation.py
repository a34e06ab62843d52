"""What a step shows: its stored form, and the text that the model reads."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ablate.tasks.arc.actions import CLICK, RESET, action_name, menu
from ablate.tasks.arc.frames import CELLS, Frame, frame_text, pack, unpack
from ablate.tasks.protocol import FrameFormat, Presentation, Step


class View(msgspec.Struct, frozen=True):
    """The content of `Step.view`."""

    state: str
    frames: list[Frame]
    """The frames that were shown. The last is the settled one."""
    offered: list[str]
    """Names of the actions that may come next."""
    new_level: bool = False


def encode_view(view: View) -> dict[str, Any]:
    stored = {"state": view.state, "offered": view.offered, "frames": pack(view.frames)}
    return {**stored, "new_level": True} if view.new_level else stored


def decode_view(stored: dict[str, Any]) -> View:
    """Read a journalled `Step.view`. This needs neither the game nor ARC's packages."""
    return View(stored["state"], unpack(stored["frames"]), stored["offered"], stored.get("new_level", False))


def render(steps: Sequence[Step], style: FrameFormat) -> str:
    blocks = [_block(step, style) for step in steps]
    return "\n\n".join([*blocks, f"Available actions: {menu(steps[-1].view['offered'])}"])


def largest_observation(presentation: Presentation, levels: int) -> str:
    """A fully animated action and a forced RESET, with every label and every cell at its longest."""
    # Two-digit colours make the longest lists. In hex, digits between letters make the most tokens.
    frame = bytes([1, 15] if presentation.frames == "hex" else [15, 15]) * (CELLS // 2)
    offered = [*map(action_name, range(1, 8)), RESET]

    def step(action: str, frames: int, forced: bool) -> Step:
        view = View("NOT_FINISHED", [frame] * frames, offered, new_level=True)
        return Step(action, levels, score=0, check="", view=encode_view(view), forced=forced)

    steps = [step(f"{CLICK} 63 63", presentation.max_frames, False), step(RESET, 1, True)]
    return render(steps, presentation.frames)


def _block(step: Step, style: FrameFormat) -> str:
    view = decode_view(step.view)
    lines = [_heading(step), f"State: {view.state}", f"Levels completed: {step.levels}"]
    settled = " (settled, new level)" if view.new_level else " (settled)"
    count = len(view.frames)
    for number, frame in enumerate(view.frames, start=1):
        lines += [f"Frame {number} of {count}{settled if number == count else ''}:", frame_text(frame, style)]
    return "\n".join(lines)


def _heading(step: Step) -> str:
    if step.action is None:
        return "Start:"
    return f"After {step.action}{' (forced by the game over)' if step.forced else ''}:"
