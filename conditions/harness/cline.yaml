description: Cline's agentic compaction, switched on. A summary goes before a short tail.
approximates:
  name: Cline
  version: commit 016da89
  unknown:
    - the release that holds this commit
  left_out:
    - its basic strategy, for which truncation stands in after a failed summary
    - its trigger in a window under 11,112 tokens, as in suite=coding, where the window is full first
    - its tail where one turn is larger than 10% of the window, since no turn is then kept
set:
  reasoning: retain
  history: composed
  # The window here is the usable input. A tail of 20,000 tokens and a summary of 8,192, in a window of 200,000.
  history.trigger: 0.9
  history.keeps_opening: true
  history.tail.share: 0.1
  history.summary: {reads: transcript, output_chars: 2000, incremental: true, share: 0.04}
  history.fallback.failed_summary: truncate
