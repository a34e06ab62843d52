description: Goose. No reasoning is replayed across turns, and a summary replaces everything but the newest user text.
approximates:
  name: Goose
  version: commit 0036b81
  unknown:
    - the summary's length
    - what follows a failed summary
  left_out:
    - dropping reasoning within a turn too
set:
  reasoning: discard
  history: composed
  history.trigger: 0.8
  history.keeps_opening: true
  history.tail.share: 0
  history.summary.reads: transcript
