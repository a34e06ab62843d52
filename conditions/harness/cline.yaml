description: Cline's agentic compaction, switched on. A summary goes before a short tail.
approximates:
  name: Cline
  version: commit 016da89
  unknown:
    - the release that holds this commit
  left_out:
    - its basic strategy, for which truncation stands in after a failed summary
set:
  reasoning: retain
  history: composed
  # The window here is the usable input. A tail of 20,000 tokens and a summary of 8,192, in a window of 200,000.
  history.trigger: 0.9
  history.keeps_opening: true
  history.tail.share: 0.1
  history.summary: {reads: transcript, output_chars: 2000, incremental: true, share: 0.04}
  history.fallback.failed_summary: truncate
