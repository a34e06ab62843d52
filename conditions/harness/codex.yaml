description: Codex's local compaction. A summary replaces everything but the user's own messages.
approximates:
  name: Codex
  version: npm 0.177.4
  left_out:
    - the opaque remote compaction that it uses with OpenAI's own service
set:
  reasoning: retain
  history: composed
  history.trigger: 0.9
  history.tail.share: 0
  history.fallback: {failed_summary: stop, attempts: 3, overflow: stop}
