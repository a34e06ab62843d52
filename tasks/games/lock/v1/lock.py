"""A combination lock. Trying it tells how many dials are right, never which, and keeps no record."""

import random

from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite

WHITE, GREY, CASE, BLACK, RED, GREEN = 0, 2, 4, 5, 8, 14
COLOURS = (9, 11, 6)
DIALS = (1, 2, 3, 4)
PITCH = 7
LAMP = [[-1, GREY, -1], [GREY, GREY, GREY], [-1, GREY, -1]]


def build(rng: random.Random, dials: int) -> Level:
    code = start = [COLOURS[0]] * dials
    while code == start:
        code = rng.choices(COLOURS, k=dials)
    left = (32 - PITCH * dials) // 2 + 1
    sprites = [Sprite([[WHITE] * 12] * 4, "button", x=10, y=23)]
    for dial, colour in enumerate(start):
        sprites.append(Sprite([[colour] * 5] * 8, "dial", x=left + PITCH * dial, y=11))
        # The lamps huddle in the middle, so that none seems to belong to the dial below it.
        sprites.append(Sprite(LAMP, "lamp", x=16 - 2 * dials + 4 * dial, y=4))
    return Level(sprites, data={"code": code})


class Lock(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"lock {seed}")
        levels = [build(rng, dials) for dials in DIALS]
        super().__init__("lock", levels, Camera(0, 0, 32, 32, CASE, BLACK), available_actions=[6])

    def step(self) -> None:
        click = self.action.data
        point = self.camera.display_to_grid(click.get("x", -1), click.get("y", -1))
        if self.action.id == GameAction.ACTION6 and point:
            sprite = self.current_level.get_sprite_at(*point)
            if sprite and sprite.name == "dial":
                self.turn(sprite)
            elif sprite and sprite.name == "button":
                self.attempt()
        self.complete_action()

    def turn(self, dial: Sprite) -> None:
        dial.color_remap(None, COLOURS[(COLOURS.index(dial.pixels[0, 0]) + 1) % len(COLOURS)])
        for lamp in self.current_level.get_sprites_by_name("lamp"):
            lamp.color_remap(None, GREY)

    def attempt(self) -> None:
        level = self.current_level
        dials, code = level.get_sprites_by_name("dial"), level.get_data("code")
        right = sum(dial.pixels[0, 0] == colour for dial, colour in zip(dials, code, strict=True))
        for index, lamp in enumerate(level.get_sprites_by_name("lamp")):
            lamp.color_remap(None, GREEN if index < right else RED)
        if right == len(code):
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
