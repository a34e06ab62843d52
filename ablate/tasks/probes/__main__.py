"""Rewrite the baselines in each bundled game's metadata.json."""

from ablate.tasks.probes.baselines import SOLVERS, rewrite_metadata

if __name__ == "__main__":
    for name in SOLVERS:
        print(name, *rewrite_metadata(name))
