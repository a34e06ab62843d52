"""The Chat Completions protocol, in the dialects of the servers that speak it."""
