# Every episode starts with an empty memory.
start: cold
