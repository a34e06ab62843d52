# The bundled repair tasks, scored by hidden tests.
_target_: ablate.tasks.coding.suite.CodingSuite
games: null
# The window holds a handful of full outputs. There are no frames, so those two cannot be changed.
presets: {frames: hex, max_frames: 1, window: 10000}
