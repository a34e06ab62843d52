description: The loop of PRO-LONG as Wu, Passenger and Song describe it. Each turn starts fresh and works from the log.
set:
  reasoning: discard
  history: reset
  memory: code
  tools: shell_log
  interface: files
  actions_per_turn: 20
  prompt.carry_forward: false
