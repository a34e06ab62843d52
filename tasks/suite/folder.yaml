# Any folder in ARC's layout, given as suite.dir.
_target_: ablate.tasks.arc.suites.FolderSuite
dir: ???
games: null
presets: {frames: official, max_frames: 7, window: 175000}
# Published scores use these, so a card marks any other value as off-protocol.
protocol: {frames: official, max_frames: 7, window: 175000, limits.actions: null}
