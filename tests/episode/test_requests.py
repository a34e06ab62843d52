"""What the server really received in each cell of the 2x2."""

from itertools import pairwise

import pytest

from ablate.simulator.server import Simulator
from tests.support.runs import SUMMARY, by_episode, play, saying, tiny, wants_summary

WINDOW = 30_000
CELLS = [(reasoning, history) for reasoning in ("discard", "retain") for history in ("truncate", "compact")]


@pytest.fixture(scope="module")
def received(tmp_path_factory):
    """The same clicks in every cell, so that any difference in the requests is the harness's doing."""
    folder, cells = tmp_path_factory.mktemp("requests"), {}
    for reasoning, history in CELLS:
        with Simulator(player=saying(*(f"ACTION6 {x} 5" for x in range(30))), record=True) as simulator:
            play(
                folder,
                simulator,
                *tiny(folder),
                f"reasoning={reasoning}",
                f"history={history}",
                "limits.actions=30",
            )
        (cells[reasoning, history],) = by_episode(simulator)
    return cells


def acts(requests):
    return [request for request in requests if not wants_summary(request.prompt)]


def texts(request, kind):
    return [entry.text for entry in request.prompt.entries if entry.kind == kind]


@pytest.mark.parametrize("history", ["truncate", "compact"])
def test_discard_sends_no_reasoning_and_no_ids(received, history):
    items = [item for request in received["discard", history] for item in request.body["input"]]
    replies = [item for item in items if item.get("role") == "assistant"]
    assert replies
    assert not [item for item in items if item.get("type") == "reasoning" or "id" in item]
    assert all(item["phase"] == "final_answer" for item in replies)


@pytest.mark.parametrize("history", ["truncate", "compact"])
def test_retain_replays_every_surviving_reply_whole_and_the_model_sees_it(received, history):
    issued = []
    for request in received["retain", history]:
        replayed = [item for item in request.body["input"] if "id" in item]
        assert replayed == issued[len(issued) - len(replayed) :]
        assert len(texts(request, "reasoning")) == len(texts(request, "assistant")) == len(replayed) // 2
        assert bool(replayed) == bool(issued)
        if not wants_summary(request.prompt):
            issued += request.reply["output"]


@pytest.mark.parametrize("cell", CELLS)
def test_the_window_fills_and_is_never_passed(received, cell):
    sizes = [request.reply["usage"]["input_tokens"] for request in received[cell]]
    assert 0.85 * WINDOW < max(sizes) <= WINDOW
    assert sum(later < earlier for earlier, later in pairwise(sizes)) >= 3


def test_cells_differ_in_no_other_setting(received):
    def settings(request):
        body = {key: value for key, value in request.body.items() if key not in ("input", "prompt_cache_key")}
        reasoning = {key: value for key, value in body["reasoning"].items() if key != "context"}
        return {**body, "reasoning": reasoning, "system": request.body["input"][0]}

    first = settings(received[CELLS[0]][0])
    assert first["store"] is False
    for (reasoning, _), requests in received.items():
        context = {"discard": "current_turn", "retain": "all_turns"}[reasoning]
        assert all(settings(request) == first for request in requests)
        assert {request.body["reasoning"]["context"] for request in requests} == {context}
    assert len({requests[0].body["prompt_cache_key"] for requests in received.values()}) == 4


def test_cells_see_the_same_turns_but_for_reasoning_and_the_summary(received):
    def visible(request):
        entries = request.prompt.entries
        return [entry for entry in entries if entry.kind != "reasoning" and SUMMARY not in entry.text]

    first, *others = ([visible(request) for request in acts(received[cell])] for cell in CELLS)
    assert len(first) == 30
    assert all(other == first for other in others)


@pytest.mark.parametrize("reasoning", ["discard", "retain"])
def test_the_summary_request_extends_the_last_one_and_its_answer_follows_the_tail(received, reasoning):
    requests = received[reasoning, "compact"]
    asked = [index for index, request in enumerate(requests) if wants_summary(request.prompt)]
    assert len(asked) >= 3
    for index in asked:
        before, summary, after = requests[index - 1 : index + 2]
        assert summary.body["input"][: len(before.body["input"])] == before.body["input"]
        assert (
            summary.reply["usage"]["input_tokens_details"]["cached_tokens"]
            == before.reply["usage"]["input_tokens"]
        )
        assert [SUMMARY in text for text in texts(after, "user")].count(True) == 1
        assert SUMMARY in after.prompt.entries[-2].text
        assert after.prompt.entries[-1].text.startswith("After ACTION6")


@pytest.mark.parametrize("cell", CELLS)
def test_between_cuts_requests_only_grow(received, cell):
    for earlier, later in pairwise(request.body["input"] for request in acts(received[cell])):
        assert len(later) < len(earlier) + 1 or later[: len(earlier)] == earlier


def test_the_window_holds_when_our_estimate_is_far_off(tmp_path):
    long_thoughts = saying("ACTION2", reasoning="x" * 9000)
    with Simulator(player=long_thoughts, record=True) as simulator:
        results = play(tmp_path, simulator, *tiny(tmp_path), "limits.actions=12")
    assert results.played[0].metrics["compactions"] > 2
    assert max(request.reply["usage"]["input_tokens"] for request in simulator.requests) <= WINDOW


@pytest.mark.parametrize(("history", "in_view"), [("full", list(range(1, 13))), ("reset", [1] * 12)])
def test_the_controls(tmp_path, history, in_view):
    with Simulator(player=saying("ACTION2"), record=True) as simulator:
        results = play(tmp_path, simulator, *tiny(tmp_path), f"history={history}", "limits.actions=12")
    assert [len(texts(request, "user")) for request in simulator.requests] == in_view
    assert results.cards["all"].verdicts["history"] == "confirmed"


def test_keep_one_drops_a_turn_at_a_time(tmp_path):
    with Simulator(player=saying("ACTION2"), record=True) as simulator:
        play(tmp_path, simulator, *tiny(tmp_path), "history=truncate", "history.keep=1", "limits.actions=12")
    assert [len(texts(request, "user")) for request in simulator.requests] == [1, 2, 3, 4, 5, 6, *[6] * 6]
