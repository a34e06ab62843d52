"""What an action costs in every arm, and that it costs no more in a long episode."""

import pytest

from tests.benchmarks.rig import ABLATE, SHORT, episodes, ms_per_action, rounds

ARMS = [
    *(f"history={history} memory=none" for history in ("truncate", "compact", "native", "reset")),
    # Nothing is ever cut, so only small frames fit the server's window.
    "history=full memory=none frames=diff",
    *(f"history=compact memory={memory}" for memory in ("prose", "code", "learnings", "skills")),
    "history=compact memory=world_model",
]


@pytest.mark.parametrize("arm", ARMS)
def test_an_arm(benchmark, record, tmp_path, server, ls20, arm):
    job = ABLATE, tmp_path, server, ls20, [*rounds(300, 2), SHORT + 1500], "reasoning=retain", *arm.split()
    reports = benchmark.pedantic(episodes, job, rounds=1)
    record(**{f"cpu_ms_at_{actions}": ms_per_action(reports, actions) for actions in (300, 1500)})


def test_ten_thousand_actions(benchmark, record, tmp_path, server, ls20):
    lengths = [*rounds(300, 4), SHORT + 10_000, SHORT + 10_000]
    job = ABLATE, tmp_path, server, ls20, lengths, "reasoning=retain", "history=compact"
    reports = benchmark.pedantic(episodes, job, rounds=1)
    record(**{f"cpu_ms_at_{actions}": ms_per_action(reports, actions) for actions in (300, 10_000)})


@pytest.mark.parametrize("actions", [300, 10_000])
def test_resident_memory(benchmark, record, tmp_path, server, ls20, actions):
    job = ABLATE, tmp_path, server, ls20, [actions], "reasoning=retain", "history=compact"
    (report,) = benchmark.pedantic(episodes, job, rounds=1)
    assert report["actions"] == actions
    record(mb_at_end_of_play=report["resident"] // 10**6, mb_at_peak=report["peak"] // 10**6)
