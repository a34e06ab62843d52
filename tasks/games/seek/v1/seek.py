"""One box at a time hides a coin, and none does twice. A searched box shuts again and bears no mark."""

import random
from itertools import product

from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite

ROOM, COIN, BOX = 5, 11, 15
LEVELS = ((3, 3), (5, 5), (8, 8))  # boxes, coins
PLACES = list(product((2, 10, 18, 26), (8, 16, 24)))
SIDE, SLOT_PITCH = 5, 3


def build(rng: random.Random, boxes: int, coins: int) -> Level:
    """The boxes are listed in the order in which they hide a coin."""
    sprites = [Sprite([[BOX] * SIDE] * SIDE, "box", x, y) for x, y in rng.sample(PLACES, boxes)]
    slots = [COIN, *[ROOM, ROOM, COIN] * coins]
    rim = [COIN] * len(slots)
    purse = Sprite([rim, slots, slots, rim], "purse", (32 - len(slots)) // 2, 2)
    return Level([*sprites, purse], data={"coins": coins})


class Seek(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"seek {seed}")
        levels = [build(rng, *shape) for shape in LEVELS]
        super().__init__("seek", levels, Camera(0, 0, 32, 32, ROOM), available_actions=[6])

    def on_set_level(self, level: Level) -> None:
        self.found = 0

    def step(self) -> None:
        if self.action.id == GameAction.ACTION6:
            point = self.camera.display_to_grid(self.action.data.get("x", -1), self.action.data.get("y", -1))
            if point and (box := self.current_level.get_sprite_at(*point)) and box.name == "box":
                self.search(box)
        self.complete_action()

    def search(self, opened: Sprite) -> None:
        level = self.current_level
        *boxes, purse = level.get_sprites()
        for box in boxes:
            box.color_remap(None, BOX)
        lucky = opened is boxes[self.found]
        opened.pixels[1:-1, 1:-1] = COIN if lucky else ROOM
        self.found += lucky
        purse.pixels[:, : SLOT_PITCH * self.found] = COIN
        if self.found == level.get_data("coins"):
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
