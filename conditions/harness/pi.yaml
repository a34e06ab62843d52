description: Pi. An updated summary goes before a short tail.
approximates:
  name: Pi
  version: npm 0.74.2
  left_out:
    - its list of files read and changed
    - its separate summary of a split turn
set:
  reasoning: retain
  history: composed
  # 16,384 tokens of headroom and a tail of 20,000, in a window of 200,000.
  history.trigger: 0.918
  history.tail.share: 0.1
  history.summary: {reads: transcript, output_chars: 2000, incremental: true, share: 0.065}
