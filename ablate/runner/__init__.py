"""Plays every episode of a design, within its limits."""
