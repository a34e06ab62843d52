description: OpenCode. Old outputs are pruned in batches, and a summary follows when the window fills.
approximates:
  name: OpenCode
  version: as forks and write-ups described it in January 2027
  unknown:
    - the exact release
    - the tail (ports differ)
    - what follows a failed summary
  left_out:
    - its recovery from oversized media
set:
  reasoning: retain
  history: composed
  # In a window of 200,000 tokens: 20,000 of headroom, a tail of 8,000, and pruning past 40,000 to save 20,000.
  history.trigger: 0.9
  history.tail.share: 0.04
  history.prune: {when: every_turn, spares: {share: 0.2}, least_saving: 0.1}
  history.summary: {reads: transcript, output_chars: 2000, incremental: true}
