"""History policies: what happens to earlier turns as the window fills."""
