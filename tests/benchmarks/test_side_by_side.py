"""CPU per action at a full 175,000-token window: ablate and its peers, on one job and one server."""

import os
import shlex

import pytest

from tests.benchmarks.rig import ABLATE, episodes, ms_per_action, rounds

ACTIONS = 300
PEERS = {"official": "ABLATE_PEER_OFFICIAL", "inspect": "ABLATE_PEER_INSPECT"}


@pytest.mark.parametrize("harness", ["ablate", *PEERS])
@pytest.mark.parametrize("protocol", ["responses", "anthropic", "chat"])
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_side_by_side(benchmark, record, tmp_path, server, ls20, stream, protocol, harness):
    command = shlex.split(os.environ.get(PEERS[harness], "")) if harness in PEERS else ABLATE
    if not command:
        pytest.skip(f"set {PEERS[harness]} to a command that runs this peer, as docs/speed.md describes")
    job = command, tmp_path, server, ls20, rounds(ACTIONS), "harness=arc_standard"
    reports = benchmark.pedantic(episodes, job, {"protocol": protocol, "stream": stream}, rounds=1)
    if not reports:
        pytest.skip(f"{harness} cannot make this kind of call")
    actions = sum(report["actions"] for report in reports)
    assert actions == sum(rounds(ACTIONS))
    record(
        cpu_ms_per_action=ms_per_action(reports, ACTIONS),
        tokens_per_action=server.bill.input_tokens // actions,
    )
    assert server.bill.input_tokens > 140_000 * actions
