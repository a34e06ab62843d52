"""Works out what a prompt asks for, and writes the answer."""

from itertools import groupby
from random import Random

from ablate.simulator.player.exploring import explore
from ablate.simulator.player.knowledge import Knowledge, read_facts, write_facts
from ablate.simulator.player.learning import key_of, learn_from
from ablate.simulator.player.observations import CLICK, RESET, Sight, read_observation
from ablate.simulator.player.scene import scene_of
from ablate.simulator.player.walking import walk
from ablate.simulator.prompt import Answer, Prompt

REASONING_MARKER = "[private working]"
"""Begins all reasoning and appears in nothing else, so that a leak can be searched for."""

# Bytes of facts in each channel. They follow what each channel is for, never an experiment's result.
NOTES_BYTES = 200
REASONING_BYTES = 800
SUMMARY_BYTES = 2900


def play(prompt: Prompt) -> Answer:
    """The simulated model's answer: a function of the prompt and its seed alone."""
    said = [entry.text for entry in prompt.entries if entry.kind == "user"]
    observations = [observation for text in said if (observation := read_observation(text))]
    knowledge = Knowledge()
    for entry in prompt.entries:
        knowledge.learn(read_facts(entry.text))
    sights = [sight for observation in observations for sight in observation.sights]
    learn_from(sights, knowledge)
    level = sights[-1].level if sights else max((level or 0 for _, level in knowledge), default=0)

    if said and not read_observation(said[-1]) and "summarise" in said[-1].lower():
        summary = _lines("What I know so far:", write_facts(knowledge, level, SUMMARY_BYTES))
        return Answer(summary, _lines(REASONING_MARKER, "I will set down all I know, newest facts first."))
    if not observations:
        reasoning = _lines(REASONING_MARKER, "Nothing here shows a board, so a plain reply will do.")
        return Answer("I see no board, so I have no move to make.", reasoning)

    action, reason = _choose(sights, observations[-1].offered, knowledge, prompt.seed)
    wants_notes = any(entry.kind == "system" and "notes" in entry.text.lower() for entry in prompt.entries)
    notes = write_facts(knowledge, level, NOTES_BYTES) if wants_notes else ""
    working = write_facts(knowledge, level, REASONING_BYTES)
    return Answer(_lines(notes, action), _lines(REASONING_MARKER, working, reason, f"So: {action}."))


def _choose(
    sights: list[Sight], offered: tuple[str, ...], knowledge: Knowledge, seed: int
) -> tuple[str, str]:
    sight = sights[-1]
    keys = [key_of(action) for action in offered if action not in (CLICK, RESET)]
    can_click = CLICK in offered
    if not keys and not can_click:
        return RESET, "Nothing else is on offer."
    scene = scene_of(sight.board)
    # Without state, only what has been seen and learned can make one visit differ from the last.
    experience = sum(map(len, knowledge.values()))
    rng = Random(f"{seed} {sight.action} {sight.click} {experience} ".encode() + sight.board)
    route = None if _going_in_circles(sights) else walk(scene, sight.level, keys, knowledge, rng)
    key, reason = route or explore(scene, sight, keys, can_click, knowledge, rng)
    return f"{CLICK} {key.replace(',', ' ')}" if "," in key else f"ACTION{key}", reason


def _going_in_circles(sights: list[Sight]) -> bool:
    """Whether the last few steps went twice round the same short loop of boards."""
    names = [name for name, _ in groupby(scene_of(sight.board).name for sight in sights[-10:])]
    return any(names[-size - 1 :] == names[-2 * size - 1 : -size] for size in (2, 3, 4))


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
