"""Runs what a model wrote."""
