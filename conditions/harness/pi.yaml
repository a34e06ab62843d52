description: Pi. An updated summary goes before a short tail.
approximates:
  name: Pi
  version: npm 0.74.2
  audit: {version: 0.74.2, window: 128000, turn_tokens: 4850, trigger: 121379, tail_turns: 5}
  left_out:
    - waiting for the user's next prompt before it compacts
    - its list of files read and changed
    - its separate summary of a split turn
    - its trigger where an observation is larger than 11.8% of the window less 1,000 tokens, as in suite=coding, since the window is then full first
    - its tail where one turn is larger than 15.6% of the window, since no turn is then kept
set:
  reasoning: retain
  history: composed
  # 16,384 tokens of headroom, a tail of 20,000 and a summary of 13,107, in a window of 128,000.
  history.trigger: 0.872
  history.counts_newest: false
  history.tail.share: 0.156
  history.summary: {reads: transcript, output_chars: 2000, incremental: true}
  history.fallback.failed_summary: truncate
