description: Hermes Agent. The middle is summarised, between a protected head and tail.
approximates:
  name: Hermes Agent
  version: PyPI 0.19.0
  unknown:
    - how much of each old output its summariser reads
  left_out:
    - the trigger of 50% in windows from 512k tokens
    - the pause of 600 seconds after a failure
set:
  reasoning: retain
  history: composed
  history.trigger: 0.75
  # Three messages at the head. The tail is a fifth of the trigger, and at least eight messages.
  history.head_turns: 1
  history.tail: {share: 0.15, least_turns: 4}
  history.summary: {reads: transcript, incremental: true, share: 0.05}
