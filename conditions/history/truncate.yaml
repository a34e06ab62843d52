# The oldest turns go.
_target_: ablate.conditions.history.truncate.Truncate
# The share of the window left after a cut. 1 drops a turn at a time, as ARC does.
keep: 0.6
