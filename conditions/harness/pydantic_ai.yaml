description: Pydantic AI Harness's tiered compaction. Old outputs are cleared, and a summary follows if that is not enough.
approximates:
  name: Pydantic AI Harness
  version: PyPI 0.81.0
  # Its first cut is a pruning, so this tail is the outputs that were left whole.
  audit: {version: 0.81.0, window: 128000, turn_tokens: 4850, trigger: 96599, tail_turns: 3}
  unknown:
    - the trigger, target and tiers of any real agent, since it has no defaults and these are our audit recipe's
  left_out:
    - removing repeated file reads
    - native compaction
set:
  reasoning: retain
  history: composed
  history.trigger: 0.75
  history.prune: {when: at_trigger, target: 0.6, spares: {share: 1, most_turns: 2}}
  # Its 20 messages held five or six replies in the audit.
  history.tail: {share: 1, most_turns: 6}
  history.summary: {reads: transcript, output_chars: 500, incremental: true}
  history.fallback: {attempts: 2, failed_summary: stop, overflow: stop}
