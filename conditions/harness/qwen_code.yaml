description: Qwen Code. A snapshot replaces the older part of the history.
approximates:
  name: Qwen Code
  version: npm 0.15.10
  left_out:
    - blanking tool results after an idle hour
    - the trigger of 85% and the empty tail of later source
set:
  reasoning: retain
  history: composed
  history.trigger: 0.7
  # The newest 30% of the history.
  history.tail.share: 0.21
