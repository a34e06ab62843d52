description: Qwen Code. A snapshot replaces the older part of the history.
approximates:
  name: Qwen Code
  version: npm 0.15.10
  audit: {version: 0.15.10, window: 128000, turn_tokens: 4850, trigger: 93819, tail_turns: 4}
  left_out:
    - blanking tool results after an idle hour
    - dropping the tail after an overflow
    - its tail where one turn is larger than 18% of the window, since no turn is then kept
set:
  reasoning: retain
  history: composed
  history.trigger: 0.7
  history.counts_newest: false
  # The newest 30% of the history, which does not include 16,700 tokens of prompt in a window of 128,000.
  history.tail.share: 0.18
