"""One cell on one game with one seed: the loop, its transcript and its journal."""
