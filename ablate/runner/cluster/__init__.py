"""executor=ray: the same episodes, in worker processes on a Ray cluster."""
