"""A sign, lit only from the first tile, gives the safe door of each gate ahead. Any other door kills."""

import random

from arcengine import ARCBaseGame, Camera, Level, Sprite

FLOOR, WALL, DEAD, PLAYER, EXIT = 1, 4, 8, 9, 14
COLOURS = (6, 11, 12, 15)
MOVES = {1: (0, -1), 2: (0, 1), 3: (-1, 0), 4: (1, 0)}
TILE, SIDE, SIGN_ROW, HALL_ROW = 4, 16, 4, 9
# Hall length, gates, and the rows of each gate's doors.
LEVELS = ((2, 1, (-1,)), (4, 1, (-1, 1)), (6, 2, (-1, 0, 1)), (7, 3, (-1, 0, 1)))


def build(rng: random.Random, hall: int, gates: int, rows: tuple[int, ...]) -> Level:
    start = (SIDE - hall - 2 * gates - 1) // 2
    ground = [[WALL] * SIDE for _ in range(SIDE)]
    ground[HALL_ROW][start : start + hall] = [FLOOR] * hall
    sprites, deadly = [], set()
    for gate in range(gates):
        x = start + hall + 2 * gate + 1
        for row in ground[HALL_ROW - 1 : HALL_ROW + 2]:
            row[x - 1], row[x + 1] = FLOOR, EXIT
        doors = rng.sample(COLOURS, len(rows))
        safe = rng.choice(doors)
        for offset, colour in zip(rows, doors, strict=True):
            ground[HALL_ROW + offset][x] = colour
            if colour != safe:
                deadly.add((x, HALL_ROW + offset))
        sprites.append(Sprite([[safe]], "sign", (start + 3 * gate) * TILE, SIGN_ROW * TILE, scale=2 * TILE))
    player = Sprite([[PLAYER]], "player", start * TILE, HALL_ROW * TILE, scale=TILE)
    data = {"start": (start, HALL_ROW), "ground": ground, "deadly": deadly}
    return Level([Sprite(ground, scale=TILE), *sprites, player], data=data)


class Cues(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"cues {seed}")
        levels = [build(rng, *shape) for shape in LEVELS]
        super().__init__("cues", levels, Camera(background=WALL), available_actions=list(MOVES))

    def step(self) -> None:
        dx, dy = MOVES.get(self.action.id.value, (0, 0))
        (player,) = self.current_level.get_sprites_by_name("player")
        x, y = player.x // TILE + dx, player.y // TILE + dy
        if x in range(SIDE) and self.current_level.get_data("ground")[y][x] != WALL:
            self.enter(player.set_position(x * TILE, y * TILE), x, y)
        self.complete_action()

    def enter(self, player: Sprite, x: int, y: int) -> None:
        level = self.current_level
        for sign in level.get_sprites_by_name("sign"):
            sign.set_visible((x, y) == level.get_data("start"))
        if (x, y) in level.get_data("deadly"):
            player.color_remap(PLAYER, DEAD)
            self.lose()
        elif level.get_data("ground")[y][x] == EXIT:
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
