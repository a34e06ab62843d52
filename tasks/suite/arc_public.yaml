# ARC's 25 public games. It needs ARC_API_KEY once.
defaults: [folder, _self_]
_target_: ablate.tasks.arc.suites.PublicSuite
# Where the games are kept once downloaded. By default, the user's cache folder.
dir: null
