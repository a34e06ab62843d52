"""Seeded repair tasks: a small repository with several bugs, scored by hidden tests."""
