description: OpenCode. An updated summary goes before a very short tail.
approximates:
  name: OpenCode
  version: npm 1.19.5
  audit: {version: 1.19.5, window: 128000, turn_tokens: 4850, trigger: 114984, tail_turns: 2}
  unknown:
    - the tail's exact budget, which it measures with an estimate of its own
  left_out:
    - losing the earlier summary when a new one fails
    - its recovery from oversized media
    - its trigger where an observation is larger than 14.6% of the window less 1,000 tokens, as in suite=coding, since the window is then full first
    - its tail where one turn is larger than 6.25% of the window, since no turn is then kept
set:
  reasoning: retain
  history: composed
  # 20,000 tokens of headroom and a tail of 8,000, in a window of 128,000.
  history.trigger: 0.844
  history.counts_newest: false
  history.tail.share: 0.0625
  history.summary: {reads: transcript, output_chars: 2000, incremental: true}
  history.fallback.failed_summary: truncate
  # Off, as in this version. history.prune.when=every_turn prunes past the newest 40,000 tokens to save 20,000.
  history.prune: {spares: {share: 0.31}, least_saving: 0.156}
