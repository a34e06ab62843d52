# A library of rules that the model writes, and that are tested before they enter.
_target_: ablate.conditions.memory.skills.memory.Skills
# What enters: none, confidence or held_out.
gate: held_out
# What stays: best or archive.
keep: archive
# The least confidence that gate=confidence admits.
threshold: 0.7
# New transitions that must bear on an edit before it is judged.
holdout: 4
# Actions between runs of the rules, each of which is one command in the sandbox.
check_every: 8
edits_per_turn: 4
# The most code that a revision may take out, and the most that it may put in.
edit_chars: 600
# The share of the window that recalled rules may take at once.
recall: 0.05
