defaults: [claude-opus-4-5, _self_]
name: claude-haiku-4-5
effort: null
# It silently strips the thinking of earlier turns.
replays_reasoning: false
