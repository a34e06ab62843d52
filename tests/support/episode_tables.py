"""Made-up tables in episodes.csv's shape."""

from itertools import product

import numpy as np
import pandas as pd

TWO_BY_TWO = {"reasoning": ["discard", "retain"], "history": ["truncate", "compact"]}
PAIR = {"arm": ["a", "b"]}


def episodes(factors, games=10, seeds=2, seed=0):
    """Random scores and costs, with 30 more points wherever reasoning is retained."""
    names = [f"g{game:02}" for game in range(games)]
    table = pd.DataFrame(product(range(seeds), names, *factors.values()), columns=["seed", "game", *factors])
    rng = np.random.default_rng(seed)
    return table.assign(
        ending="action_budget",
        rhae=rng.uniform(5, 45, len(table)) + 30 * (table.get("reasoning", "") == "retain"),
        output_tokens=rng.integers(500, 5000, len(table)),
        usd=rng.uniform(1, 3, len(table)),
    )


def schedule(table):
    return list(dict.fromkeys(zip(table["game"], table["seed"], strict=True)))


def paired(**metrics):
    """A table for PAIR, from each metric's (values in a, values in b), a game to a value."""
    columns = {metric: np.concatenate(sides) for metric, sides in metrics.items()}
    games = len(next(iter(columns.values()))) // 2
    return pd.DataFrame({"game": [*range(games)] * 2, "arm": ["a"] * games + ["b"] * games, **columns})
