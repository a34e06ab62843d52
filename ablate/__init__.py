"""Separates what a model earns from what the memory policy around it earns."""
