# A program that predicts the game, checked against what has been seen.
_target_: ablate.conditions.memory.world_model.WorldModel
# The backtest tool, one action a turn without a passing program, and the check after each action of a plan.
verify: true
# A request to simplify the program, every so many turns if it has changed since the last.
simplify: true
simplify_every: 25
# The most calls of `predict` in one search.
search_steps: 100000
