"""Reads file histories from experiments, workspaces and transcripts, and shows their lineage."""
