"""Find the exit of a dark maze. A lantern lights the eight tiles around the player, and no more."""

import random

import numpy as np
from arcengine import ARCBaseGame, Camera, Level, Sprite

FLOOR, DARK, PLAYER, WALL, EXIT = 1, 5, 9, 12, 14
MOVES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
LEVELS = ((2, 2), (3, 3), (4, 3))  # rooms across, rooms down
TILE, SIDE = 7, 9


def build(rng: random.Random, across: int, down: int) -> Level:
    left, top = SIDE // 2 - across + 1, SIDE // 2 - down + 1
    rooms = [(left + 2 * x, top + 2 * y) for x in range(across) for y in range(down)]
    ground = np.full((SIDE, SIDE), WALL, dtype=np.int8)
    start = rng.choice(rooms)
    depth = {start: 0}
    ground[start[::-1]] = FLOOR
    # Growing from any dug room, not just the newest, leaves many dead ends to remember.
    while len(depth) < len(rooms):
        (x, y), (dx, dy) = rng.choice(list(depth)), rng.choice(list(MOVES.values()))
        room = x + 2 * dx, y + 2 * dy
        if room in rooms and room not in depth:
            depth[room] = depth[x, y] + 1
            ground[y + dy, x + dx] = ground[room[::-1]] = FLOOR
    ground[max(depth, key=depth.__getitem__)[::-1]] = EXIT
    player = Sprite([[PLAYER]], "player", start[0] * TILE + 1, start[1] * TILE + 1, 1, TILE - 2)
    return Level([Sprite([[DARK]], "lit", scale=TILE), player], data={"ground": ground})


class Maze(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"maze {seed}")
        levels = [build(rng, *shape) for shape in LEVELS]
        super().__init__("maze", levels, Camera(background=DARK), available_actions=list(MOVES))

    def on_set_level(self, level: Level) -> None:
        self.ground = level.get_data("ground")
        self.lit, self.player = level.get_sprites()
        self.stand(self.player.x // TILE, self.player.y // TILE)

    def stand(self, x: int, y: int) -> None:
        self.player.set_position(x * TILE + 1, y * TILE + 1)
        self.lit.set_position((x - 1) * TILE, (y - 1) * TILE)
        self.lit.pixels = self.ground[y - 1 : y + 2, x - 1 : x + 2]

    def step(self) -> None:
        dx, dy = MOVES.get(self.action.id.value, (0, 0))
        x, y = self.player.x // TILE + dx, self.player.y // TILE + dy
        if self.ground[y, x] != WALL:
            self.stand(x, y)
        if self.ground[y, x] == EXIT:
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
        self.complete_action()
