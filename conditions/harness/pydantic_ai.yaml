description: Pydantic AI Harness's tiered compaction. Old outputs are cleared, and a summary follows if that is not enough.
approximates:
  name: Pydantic AI Harness
  version: PyPI 0.81.0
  unknown:
    - the trigger and the tiers, which each caller chooses
  left_out:
    - removing repeated file reads
    - native compaction
set:
  reasoning: retain
  history: composed
  # Its guide's target of 120,000 tokens, in its default window of 200,000.
  history.trigger: 0.6
  history.keeps_opening: true
  history.tail: {share: 1, most_turns: 10}
  history.prune: {when: at_trigger, spares: {share: 1, most_turns: 2}}
  history.summary: {reads: transcript, output_chars: 500, incremental: true}
  history.fallback: {failed_summary: stop, overflow: stop}
