# As seeded, but from a memory that has never met the game being played.
start: seeded_other
source: ???
cell: null
