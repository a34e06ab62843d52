description: Codex. A summary replaces everything but the user's own prompts, which here are the first observation.
approximates:
  name: Codex
  version: npm 0.177.4
  audit: {version: 0.177.4, window: 128000, turn_tokens: 4850, trigger: 115362, tail_turns: 0}
  left_out:
    - OpenAI's opaque compaction, for which a readable summary stands in
    - keeping later user messages, since those are observations and count as tool output
    - its trigger in a window under 11,112 tokens, as in suite=coding, where the window is full first
set:
  reasoning: retain
  history: composed
  history.trigger: 0.9
  history.keeps_opening: true
  history.tail.share: 0
  history.fallback: {failed_summary: stop, overflow: stop}
