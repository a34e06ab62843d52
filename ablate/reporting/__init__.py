"""Everything that is derived from the journals."""
