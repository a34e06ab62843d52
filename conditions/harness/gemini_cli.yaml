description: Gemini CLI's chat compression. A snapshot of the older history is checked in a second call.
approximates:
  name: Gemini CLI
  version: npm core 0.61.0
  left_out:
    - its newer context manager
    - its budget for tool output
    - rejecting a snapshot that is larger than what it replaces
    - its tail where one turn is larger than 15% of the window, since no turn is then kept
set:
  reasoning: retain
  history: composed
  history.trigger: 0.5
  # The newest 30% of the history.
  history.tail.share: 0.15
  history.summary: {incremental: true, check: true}
