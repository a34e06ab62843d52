# Every episode starts from what another experiment remembered of the same game.
start: seeded
# That experiment's folder.
source: ???
# Its cell, or enough of its arms to tell which. null if only one has this kind of memory.
cell: null
