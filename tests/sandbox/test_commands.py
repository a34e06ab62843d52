import asyncio
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil
import pytest

from ablate.sandbox.launcher import CORES

DETACH = "(setsid sh -c 'echo $$ > pid; exec sleep 60' &); until [ -s pid ]; do sleep 0.01; done"


def eventually(condition):
    for _ in range(1000):
        if result := condition():
            return result
        time.sleep(0.01)
    pytest.fail("it never happened")


@pytest.mark.parametrize(
    ("limits", "command", "named"),
    [
        ({"seconds": 0.2}, "trap '' TERM; sleep 60", "time limit of 0.2 s"),
        ({"memory_mb": 40}, "python -c 'bytearray(80 << 20)'", "memory limit of 40 MB"),
        (
            {"memory_mb": 60},
            "for i in 1 2 3; do python -c 'import time; a = b\"x\" * 30**5; time.sleep(60)' & done; wait",
            "memory limit of 60 MB",
        ),
        ({"processes": 5}, "for i in {1..8}; do sleep 60 & done; wait", "limit of 5 processes"),
        ({"processes": 5}, "for i in {1..8}; do sleep 60 & done", "limit of 5 processes"),
        ({"file_mb": 1}, "head -c 3000000 /dev/zero > a", "file size limit of 1 MB"),
        ({"file_mb": 1}, "head -c 3000000 /dev/zero > $TMPDIR/a", "file size limit of 1 MB"),
        ({"file_mb": 1}, "yes", "output limit of 1 MB"),
        (
            {"workspace_mb": 1},
            "for i in 1 2; do head -c 700000 /dev/zero > $i; done; sleep 60",
            "size limit of 1 MB",
        ),
        ({"files": 5}, "sleep 0.02; touch kept/{1..9}", "limit of 5 files"),
        (
            {},
            'python -c \'import os\nfor _ in range(1100): os.mkdir("a"); os.chdir("a")\'',
            "path length limit",
        ),
    ],
)
def test_a_breach_names_its_limit_and_spares_older_files(make, limits, command, named):
    workspace = make(**limits)
    workspace.write("kept/notes", "older")
    result = workspace.tool("shell", command=command)
    assert result.startswith("Error: ") and named in result.splitlines()[0]
    assert workspace.tool("shell", command="cat kept/notes") == "older"


def test_the_kernel_bounds_processes_between_looks(workspace):
    ceiling = workspace.sh("ulimit -Hu").output
    # A lower ceiling shows that this user, whoever runs the tests, is bound by one.
    source = "import os, resource; resource.setrlimit(resource.RLIMIT_NPROC, (1, 1)); os.fork()"
    assert "BlockingIOError" in workspace.python(source).output
    assert int(ceiling) < sum(p.info["num_threads"] or 0 for p in psutil.process_iter(["num_threads"])) + 1000


def test_output_keeps_its_head_and_tail(make):
    outcome = make(output_chars=10).sh("printf 'éabcd%0100dvwxyz' 0")
    assert outcome.output == "éabcd\n[100 characters left out: the output limit is 10]\nvwxyz"


def test_what_was_printed_before_the_time_limit_is_kept(make):
    outcome = make(seconds=0.3).sh("echo so far; sleep 60")
    assert (outcome.output, outcome.exit_code) == ("so far\n", 137)


def test_large_input_may_be_read_or_ignored(workspace):
    assert workspace.sh("wc -c", stdin="x" * 10**6).output.strip() == "1000000"
    assert workspace.sh("exit 3", stdin="x" * 10**6).exit_code == 3
    assert workspace.sh("cat").output == ""


def test_a_detached_child_ends_with_its_command(workspace):
    assert workspace.sh(DETACH).exit_code == 0
    assert not psutil.pid_exists(int(workspace.read("pid")))


def test_cancelling_leaves_no_process(workspace):
    ready = Path(workspace.location(), "ready")

    async def cancel():
        task = asyncio.create_task(workspace.run(f"{DETACH}; touch ready; sleep 60"))
        await asyncio.to_thread(eventually, ready.exists)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert not psutil.pid_exists(int(workspace.read("pid")))


def test_a_killed_harness_leaves_no_process_and_its_folder_is_cleared(make, tmp_path):
    key = uuid.uuid4().hex
    source = f"""
import asyncio, pathlib
from ablate.sandbox.workspace import FileStore, SandboxLimits, Workspace
with Workspace({key!r}, FileStore(pathlib.Path({str(tmp_path)!r})), SandboxLimits(), False) as workspace:
    print(asyncio.run(workspace.run("python -c 'import os; print(os.getcwd()[::-1])'")).output, flush=True)
    asyncio.run(workspace.run({DETACH + "; touch ready; sleep 60"!r}))
"""
    with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE, text=True) as harness:
        folder = Path(harness.stdout.readline().strip()[::-1])
        eventually((folder / "ready").exists)
        started = psutil.Process(harness.pid).children(recursive=True)
        harness.kill()
    assert int((folder / "pid").read_text()) in [process.pid for process in started]

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(lambda: all(map(ended, started)))
    again = make(key=key, log=False)
    assert Path(again.location()) == folder and not list(folder.iterdir())


def test_waiting_commands_do_not_hold_up_others(make):
    sleepers, other = [make() for _ in range(CORES)], make()

    async def play():
        tasks = [asyncio.create_task(sleeper.run("sleep 20")) for sleeper in sleepers]
        await asyncio.sleep(0)
        assert (await other.run("echo hi")).output == "hi\n"
        assert all(task.cancel() for task in tasks)
        await asyncio.wait(tasks)

    asyncio.run(play())


def test_busy_commands_queue_without_losing_their_time(make, monkeypatch):
    monkeypatch.setattr("ablate.sandbox.launcher.CORES", 1)
    first, second = make(seconds=0.8), make(seconds=0.6)

    async def play():
        busy = asyncio.create_task(first.run("while :; do :; done"))
        await asyncio.sleep(0)
        assert (await second.run("echo hi")).output == "hi\n"
        assert "time limit" in busy.result().breach

    asyncio.run(play())
