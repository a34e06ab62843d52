"""Cards lie face down. Two that match are taken away; two that do not turn back at the next pick."""

import random

from arcengine import ARCBaseGame, Camera, GameAction, Level, Sprite

BACK, TABLE = 1, 4
FACES = (6, 8, 9, 11, 12, 14, 15)
LEVELS = ((2, 2), (4, 2), (4, 3))  # columns, rows
CARD = [[-1, *[BACK] * 3, -1], *[[BACK] * 5] * 5, [-1, *[BACK] * 3, -1]]
ACROSS, DOWN = 7, 9


def build(rng: random.Random, columns: int, rows: int) -> Level:
    faces = rng.sample(FACES, columns * rows // 2) * 2
    rng.shuffle(faces)
    left, top = (34 - ACROSS * columns) // 2, (34 - DOWN * rows) // 2
    cards = [
        Sprite(CARD, str(index), x=left + ACROSS * (index % columns), y=top + DOWN * (index // columns))
        for index in range(len(faces))
    ]
    return Level(cards, data={card.name: face for card, face in zip(cards, faces, strict=True)})


class Pair(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"pair {seed}")
        levels = [build(rng, *shape) for shape in LEVELS]
        super().__init__("pair", levels, Camera(0, 0, 32, 32, TABLE), available_actions=[6])

    def on_set_level(self, level: Level) -> None:
        self.face_up: list[Sprite] = []

    def step(self) -> None:
        if self.action.id == GameAction.ACTION6:
            point = self.camera.display_to_grid(self.action.data.get("x", -1), self.action.data.get("y", -1))
            if point and (card := self.current_level.get_sprite_at(*point)):
                self.pick(card)
        self.complete_action()

    def pick(self, card: Sprite) -> None:
        level = self.current_level
        if len(self.face_up) == 2:
            while self.face_up:
                self.face_up.pop().color_remap(None, BACK)
        if card not in self.face_up:
            self.face_up.append(card.color_remap(None, level.get_data(card.name)))
        first = self.face_up[0]
        if first is not card and level.get_data(first.name) == level.get_data(card.name):
            while self.face_up:
                level.remove_sprite(self.face_up.pop())
        if not level.get_sprites():
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
