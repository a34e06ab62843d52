"""A local provider that speaks the real wire protocols, and the player behind it."""
