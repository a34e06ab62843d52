"""What an episode plays."""
