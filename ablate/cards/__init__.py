"""From observed traffic to a memory card."""
