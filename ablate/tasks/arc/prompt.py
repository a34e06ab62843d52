"""The system prompt. It names no game and gives no action a meaning: finding those out is the test."""

from ablate.tasks.protocol import FrameFormat, Presentation

_ROWS: dict[FrameFormat, str] = {
    "official": "a list of 64 integers from 0 to 15",
    "hex": "64 hexadecimal digits, one per cell",
}

_CARRY_FORWARD = "Before that line, write any notes that you want to have on later turns."


def instructions(presentation: Presentation) -> str:
    answer = "Choose exactly one of the available actions, and write it alone on the last line of your reply."
    if presentation.carry_forward:
        answer += f" {_CARRY_FORWARD}"
    return (
        "You are playing a turn-based game whose rules and goal you must work out by playing. "
        "Complete all of its levels in as few actions as you can.\n\n"
        "Each observation gives the state of the game, the number of levels completed, one or more frames "
        "and the available actions. A frame is a grid of colours in 64 rows, and each row is "
        f"{_ROWS[presentation.frames]}. If an action sets off an animation, its frames come in that same "
        "observation, so you never need to spend an action on waiting. The frame marked as settled is the "
        "board as it now stands.\n\n"
        "The actions are named ACTION1 to ACTION7, and RESET. Only those listed in the latest observation "
        "are available. ACTION6 is written with two whole numbers from 0 to 63, as ACTION6 x y, where x is "
        "a column counted from the left and y is a row counted from the top.\n\n"
        f"{answer}"
    )
