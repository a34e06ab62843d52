from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablate.tasks.coding.actions import is_action, read_action
from ablate.tasks.coding.edits import edits_in
from ablate.tasks.protocol import NoActionError
from tests.support.coding import bash, replace

EDIT = replace("pkg/a.py", "x = 1", "x = 2")
HEREDOC = "cat > notes.md <<'EOF'\n```python\nsubmit\n```\nEOF"


@pytest.mark.parametrize(
    "reply",
    [
        bash("ls -R"),
        bash("ls -R").replace("\n", "\r\n"),
        "```Bash\nls -R\n```\nThen I will submit.",
        "The bug may be here:\n```python\nx = 1\n```\n```sh\nls -R\n```",
        "It printed:\n```\nFAIL test_1\n```\nSo:\n```shell\nls -R\n```",
        "1. List:\n   ```bash\n   ls -R\n   ```",
        "```console\n$ ls -R\nREADME.md\n```",
        "Next: ```bash\nls -R```",
        "~~~bash\nls -R\n~~~",
        "```bash\nls -R",
        "Looking.\n```\nls -R\n```",
        "<execute_bash>\nls -R\n</execute_bash>",
        'Looking.\n{"command": "ls -R"}',
        '```json\n{"name": "shell", "arguments": {"cmd": "ls -R"}}\n```',
        "**Action:** `ls -R`",
        "```bash ls -R```",
        "Notes.\n$ ls -R",
    ],
)
def test_a_command_is_read(reply):
    assert read_action(reply) == "$ ls -R"


@pytest.mark.parametrize("script", [HEREDOC, "python -c 'print(1 << n)'", f"cat > x <<'EOF'\n{EDIT}\nEOF"])
def test_a_script_is_kept_whole(script):
    assert read_action(f"{bash(script)}\nThat should do.") == f"$ {script}"


@pytest.mark.parametrize(
    "reply",
    [
        "submit",
        "Done.\n\n**Submit**",
        "Action: `submit`",
        bash("submit"),
        "```text\nsubmit\n```",
        "<submit/>",
    ],
)
def test_a_submission_is_read(reply):
    assert read_action(reply) == "submit"


@pytest.mark.parametrize(
    "reply",
    [
        EDIT,
        f"```python\n{EDIT}\n```",
        f"```bash\n{EDIT}\n```",
        EDIT.replace("pkg/a.py", "In **`pkg/a.py`**:\n\n```python") + "\n```",
        "```diff\n--- a/pkg/a.py\n+++ b/pkg/a.py\n@@ -9,9 +9,9 @@\n-x = 1\n+x = 2\n```",
        "*** Begin Patch\n*** Update File: pkg/a.py\n@@\n-x = 1\n+x = 2\n*** End Patch",
        bash(
            "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: pkg/a.py\n@@\n-x = 1\n+x = 2\n*** End Patch\nEOF"
        ),
    ],
)
def test_an_edit_is_read(reply):
    assert edits_in(read_action(reply)) == [("pkg/a.py", "x = 1\n", "x = 2\n")]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I will not submit",
        "```python\nx = 2\n```",
        "It printed:\n```\nFAIL test_1\n```\nHm.",
        f"{bash('ls')}\n{bash('pwd')}",
        f"{EDIT}\n{bash('ls')}",
        f"{EDIT}\nsubmit",
        f"{EDIT.removesuffix('>>>>>>> REPLACE')}\nsubmit",
        replace("", "x = 1", "x = 2"),
        pytest.param(bash("x" * 300_000), id="too long"),
    ],
)
def test_no_action_or_several_are_refused(reply):
    with pytest.raises(NoActionError):
        read_action(reply)


PIECES = [
    *EDIT.split("\n"),
    *HEREDOC.split("\n"),
    "```bash",
    "```diff",
    "+++ a",
    "@@",
    "-x",
    "$ ",
    "{",
    "\ud800",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5)).map("\n".join))
def test_any_reply_gives_an_action_that_can_be_journalled_or_a_refusal(reply):
    with suppress(NoActionError):
        assert is_action(read_action(reply).encode().decode())
