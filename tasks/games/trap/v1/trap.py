"""Cross a floor in which some tiles are trapdoors. One drops the player back at the start, then shuts."""

import random

import numpy as np
from arcengine import ARCBaseGame, Camera, Level, Sprite

FLOOR, WALL, PIT, PLAYER, EXIT = 1, 3, 8, 9, 14
MOVES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
LEVELS = ((3, 3, 1), (4, 3, 5), (5, 4, 8))  # width, height, trapdoors
TILE, SIDE = 8, 8


def build(rng: random.Random, width: int, height: int, trapdoors: int) -> Level:
    left, top = (SIDE - width) // 2, (SIDE - height) // 2
    floor = [(left + x, top + y) for x in range(width) for y in range(height)]
    # One of the shortest ways between two opposite corners is kept safe.
    dx, dy = rng.choice((-1, 1)), rng.choice((-1, 1))
    way = [min(floor, key=lambda tile: tile[0] * dx + tile[1] * dy)]
    strides = [(dx, 0)] * (width - 1) + [(0, dy)] * (height - 1)
    for across, down in rng.sample(strides, len(strides)):
        way.append((way[-1][0] + across, way[-1][1] + down))
    traps = rng.sample([tile for tile in floor if tile not in way], trapdoors)

    tiles = np.tile(np.pad(np.full((TILE - 1, TILE - 1), FLOOR), (0, 1), constant_values=-1), (height, width))
    sprites = [
        Sprite(tiles.tolist(), x=left * TILE, y=top * TILE),
        Sprite([[EXIT]], x=way[-1][0] * TILE, y=way[-1][1] * TILE, scale=TILE - 1),
        Sprite([[PIT]], "pit", scale=TILE - 1, visible=False),
        Sprite([[PLAYER]], "player", way[0][0] * TILE + 1, way[0][1] * TILE + 1, scale=TILE - 3),
    ]
    return Level(sprites, data={"floor": floor, "traps": traps, "start": way[0], "exit": way[-1]})


class Trap(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"trap {seed}")
        levels = [build(rng, *shape) for shape in LEVELS]
        super().__init__("trap", levels, Camera(background=WALL), available_actions=list(MOVES))

    def step(self) -> None:
        level = self.current_level
        *_, pit, player = level.get_sprites()
        dx, dy = MOVES.get(self.action.id.value, (0, 0))
        tile = player.x // TILE + dx, player.y // TILE + dy
        pit.set_visible(tile in level.get_data("traps"))
        if pit.is_visible:
            pit.set_position(tile[0] * TILE, tile[1] * TILE)
            tile = level.get_data("start")
        if tile in level.get_data("floor"):
            player.set_position(tile[0] * TILE + 1, tile[1] * TILE + 1)
        if tile == level.get_data("exit"):
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
        self.complete_action()
