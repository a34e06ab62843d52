"""The arms: what is carried from one turn to the next."""
