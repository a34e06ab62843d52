"""Perfect-memory solvers for the bundled games, and the baselines that they set."""
