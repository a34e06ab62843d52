# The oldest turns go, and the same model summarises.
_target_: ablate.conditions.history.compact.Compact
# The share of the window left after a cut. The summary comes on top, so it is at most 0.8.
keep: 0.6
