# The bundled games, each a different demand on memory.
_target_: ablate.tasks.arc.suites.ProbeSuite
games: null
# About ten boards, so that the window fills several times an episode.
presets: {frames: hex, max_frames: 1, window: 48000}
