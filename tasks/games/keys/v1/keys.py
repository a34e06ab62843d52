"""Each door bears an emblem, and one colour of key fits it. The pairing holds for the whole game."""

import random

import numpy as np
from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite

WHITE, DOOR, HALL, REFUSED = 0, 3, 5, 8
COLOURS = (6, 9, 10, 11, 12, 14, 15)
EMBLEMS = (
    ".#. ### .#.",
    "### .#. .#.",
    "#.. #.. ###",
    "#.# ### #.#",
    "### #.# ###",
    "#.# #.# ###",
    "##. .#. .##",
)
KEY = "### #.# ### .#. .## .#. .##"
LEVELS = ((2, 2), (5, 2), (7, 2))  # keys, and how often the door of each comes up
PITCH = 4


def draw(shape: str, ink: int, paper: int) -> list[list[int]]:
    return [[ink if mark == "#" else paper for mark in row] for row in shape.split()]


def build(rng: random.Random, emblems: dict[int, str], rounds: int) -> Level:
    doors: list[int] = []
    while len(doors) < rounds * len(emblems):
        batch = rng.sample(list(emblems), len(emblems))
        if batch[:1] != doors[-1:]:  # The same door twice running would seem not to have opened.
            doors += batch
    left = (33 - PITCH * len(emblems)) // 2
    # The keys change places between levels, so that only their colours carry over.
    keys = [
        Sprite(draw(KEY, colour, HALL), "key", left + PITCH * place, 23)
        for place, colour in enumerate(rng.sample(list(emblems), len(emblems)))
    ]
    door = Sprite([[DOOR] * 15] * 19, "door", 9, 2)
    return Level([*keys, door], data={"doors": doors, "emblems": emblems})


class Keys(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"keys {seed}")
        pairs = list(zip(rng.sample(COLOURS, len(COLOURS)), rng.sample(EMBLEMS, len(EMBLEMS)), strict=True))
        levels = [build(rng, dict(pairs[:keys]), rounds) for keys, rounds in LEVELS]
        super().__init__("keys", levels, Camera(0, 0, 32, 32, HALL), available_actions=[6])

    def on_set_level(self, level: Level) -> None:
        self.opened = 0
        self.show_door(WHITE)

    def step(self) -> None:
        if self.action.id == GameAction.ACTION6:
            point = self.camera.display_to_grid(self.action.data.get("x", -1), self.action.data.get("y", -1))
            if point and (key := self.current_level.get_sprite_at(*point)) and key.name == "key":
                self.turn(key)
        self.complete_action()

    def turn(self, key: Sprite) -> None:
        doors = self.current_level.get_data("doors")
        fits = bool(key.pixels[0, 0] == doors[self.opened])
        self.opened += fits
        self.show_door(WHITE if fits else REFUSED)
        if self.opened == len(doors):
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()

    def show_door(self, ink: int) -> None:
        level = self.current_level
        (door,) = level.get_sprites_by_name("door")
        if ahead := level.get_data("doors")[self.opened :]:
            door.color_remap(None, DOOR)
            for notch in range(len(ahead)):  # One for each door that is left.
                door.pixels[1 + notch // 7 * 2, 1 + notch % 7 * 2] = HALL
            emblem = draw(level.get_data("emblems")[ahead[0]], ink, DOOR)
            door.pixels[5:14, 3:12] = np.repeat(np.repeat(emblem, 3, axis=0), 3, axis=1)
