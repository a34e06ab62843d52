description: Mistral Vibe. An early summary replaces everything but the user's own messages.
approximates:
  name: Mistral Vibe
  version: PyPI 3.2.10
  unknown:
    - the tail and the fallback of this version, which are taken from 2.18.4
  left_out:
    - the standalone summary call that follows an overlong one
set:
  reasoning: retain
  history: composed
  # Set for each model. This is 400,000 of 1,000,000 tokens, for Mistral Large 4.
  history.trigger: 0.4
  history.keeps_opening: true
  history.tail.share: 0
  history.fallback.failed_summary: truncate
