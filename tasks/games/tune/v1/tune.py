"""Pads light up when pressed in a secret order. One pressed out of turn puts them all out."""

import random
from itertools import product

from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite

UNLIT, BOARD, WRONG, LIT = 2, 5, 8, 11
PADS = (3, 4, 6)
PLACES = list(product((3, 13, 23), repeat=2))
PAD = [[-1, *[UNLIT] * 4, -1], *[[UNLIT] * 6] * 4, [-1, *[UNLIT] * 4, -1]]


def build(rng: random.Random, pads: int) -> Level:
    """The sprites are listed in the secret order."""
    return Level([Sprite(PAD, x=x, y=y) for x, y in rng.sample(PLACES, pads)])


class Tune(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"tune {seed}")
        levels = [build(rng, pads) for pads in PADS]
        super().__init__("tune", levels, Camera(0, 0, 32, 32, BOARD), available_actions=[6])

    def on_set_level(self, level: Level) -> None:
        self.lit = 0

    def step(self) -> None:
        if self.action.id == GameAction.ACTION6:
            point = self.camera.display_to_grid(self.action.data.get("x", -1), self.action.data.get("y", -1))
            if point and (pad := self.current_level.get_sprite_at(*point)):
                self.press(pad)
        self.complete_action()

    def press(self, pressed: Sprite) -> None:
        pads = self.current_level.get_sprites()
        if pressed in pads[: self.lit]:
            return
        self.lit = self.lit + 1 if pressed is pads[self.lit] else 0
        for turn, pad in enumerate(pads):
            pad.color_remap(None, LIT if turn < self.lit else UNLIT)
        if not self.lit:
            pressed.color_remap(None, WRONG)
        elif self.lit == len(pads):
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
