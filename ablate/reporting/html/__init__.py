"""report.html and the episode viewer."""
