# The parts that the harness presets set. Shares are of the window. See docs/harnesses.md.
_target_: ablate.conditions.history.composed.Composed
trigger: 0.9
counts_newest: true
head_turns: 0
keeps_opening: false
tail: {share: 0.1, most_turns: null, least_turns: 0}
prune:
  when: never  # or at_trigger, every_turn
  observations: true
  spares: {share: 0.2, most_turns: null, least_turns: 0}
  least_saving: 0
  target: 1
summary:
  reads: conversation  # or transcript
  output_chars: null
  incremental: false
  check: false
  place: before_tail  # or after_tail
  share: 0.1
fallback:
  attempts: 1
  failed_summary: carry_on  # or truncate, stop
  overflow: compact  # or stop
