"""Decides what a prompt asks for, and writes the answer."""

import random

from ablate.simulator.player.observations import CLICK, RESET, read_observation
from ablate.simulator.prompt import Answer, Prompt

REASONING_MARKER = "[private working]"


def play(prompt: Prompt) -> Answer:
    said = [entry.text for entry in prompt.entries if entry.kind == "user"]
    seen = [observation for text in said if (observation := read_observation(text))]
    reasoning = f"{REASONING_MARKER}\nI can see {len(seen)} boards."
    if said and not read_observation(said[-1]) and "summarise" in said[-1].lower():
        return Answer(f"So far I have seen {len(seen)} boards.", reasoning)
    if not seen:
        return Answer("I see no board, so there is nothing to play.", reasoning)
    rng = random.Random(f"{prompt.seed} {[o.sights[-1].action for o in seen]}")
    action = rng.choice([name for name in seen[-1].offered if name != RESET] or [RESET])
    if action == CLICK:
        action = f"{CLICK} {rng.randrange(64)} {rng.randrange(64)}"
    return Answer(f"Exploring.\n{action}", reasoning)
