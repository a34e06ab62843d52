"""Follow a winding path. The keys start as usual, and every one of them changes meaning at each level."""

import random

from arcengine import ARCBaseGame, Camera, Level, Sprite

FLOOR, PLAYER, EXIT, WALL = 1, 9, 14, 13
Point = tuple[int, int]
MOVES = [(0, -1), (0, 1), (-1, 0), (1, 0)]
LENGTHS = (5, 11, 16)
TILE, SIDE = 8, 8


def wind(rng: random.Random, length: int) -> list[Point]:
    """A path that never touches itself and, to keep every key in use, turns at least every third step."""
    path: list[Point] = []
    while len(path) <= length:
        path = path or [(rng.randrange(1, SIDE - 1), rng.randrange(1, SIDE - 1))]
        onward = [
            (x, y)
            for x, y in ((path[-1][0] + dx, path[-1][1] + dy) for dx, dy in MOVES)
            if 0 < x < SIDE - 1 and 0 < y < SIDE - 1
            if all(abs(x - a) + abs(y - b) > 1 for a, b in path[:-1])
            if len(path) < 4 or (x != path[-4][0] and y != path[-4][1])
        ]
        path = [*path, rng.choice(onward)] if onward else []
    return path


def build(path: list[Point], keys: list[Point]) -> Level:
    ground = [[FLOOR if (x, y) in path else -1 for x in range(SIDE)] for y in range(SIDE)]
    ground[path[-1][1]][path[-1][0]] = EXIT
    player = Sprite([[PLAYER]], "player", path[0][0] * TILE + 1, path[0][1] * TILE + 1, scale=TILE - 2)
    return Level([Sprite(ground, scale=TILE), player], data={"path": path, "keys": dict(enumerate(keys, 1))})


class Swap(ARCBaseGame):
    def __init__(self, seed: int = 0) -> None:
        rng = random.Random(f"swap {seed}")
        levels, keys = [], MOVES
        for length in LENGTHS:
            levels.append(build(wind(rng, length), keys))
            stale = keys
            while any(new == old for new, old in zip(keys, stale, strict=True)):
                keys = rng.sample(MOVES, len(MOVES))
        super().__init__("swap", levels, Camera(background=WALL), available_actions=[1, 2, 3, 4])

    def step(self) -> None:
        level = self.current_level
        path, (player,) = level.get_data("path"), level.get_sprites_by_name("player")
        dx, dy = level.get_data("keys").get(self.action.id.value, (0, 0))
        target = player.x // TILE + dx, player.y // TILE + dy
        if target in path:
            player.move(dx * TILE, dy * TILE)
        if target == path[-1]:
            self.next_level()
            if self._next_level:  # Left to the engine, the change of level would take a second frame.
                self._really_set_next_level()
        self.complete_action()
