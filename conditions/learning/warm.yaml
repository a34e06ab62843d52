# Each seed is an attempt, which starts from the memory that the one before it ended with.
start: warm
