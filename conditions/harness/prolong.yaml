description: The loop of PRO-LONG as Wu, Passenger and Song describe it. Each turn starts fresh and works from the log.
approximates:
  name: PRO-LONG
  version: as Wu, Passenger and Song describe it
  left_out:
    - the released code's resumed session
    - its hints on actions and colours
set:
  reasoning: discard
  history: reset
  memory: code
  tools: shell_log
  interface: files
  actions_per_turn: 20
  prompt.carry_forward: false
