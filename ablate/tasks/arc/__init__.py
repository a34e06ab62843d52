"""ARC-AGI-3 games, played on ARC's own engine."""
