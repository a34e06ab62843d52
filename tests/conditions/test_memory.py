import json
from itertools import count

import pytest

from ablate.config.grid import load_design
from ablate.episode.journal import read_journal
from ablate.episode.records import Event
from ablate.errors import UsageError
from ablate.simulator.prompt import Answer
from ablate.simulator.server import Simulator
from tests.support.games import CLEAR, DIE, WAIT
from tests.support.runs import SUMMARY, only, play, saying, tiny, using, wants_summary


def run(folder, player, *overrides):
    with Simulator(player=player, record=True) as simulator:
        results = play(folder, simulator, *tiny(folder), *overrides)
    return results, simulator


def results_in(request):
    return [entry.text for entry in request.prompt.entries if entry.kind == "tool_result"]


def recalled(request):
    return [entry.text for entry in request.prompt.entries if entry.text.startswith("From your memory:")]


def remembering(document="The document."):
    numbers = count(1)
    tools = using(lambda: [("remember", {"entry": f"fact number {next(numbers)}."})])
    return lambda prompt: Answer(document) if prompt.entries[-1].text.startswith("Rewrite") else tools(prompt)


def test_every_cell_gets_the_shell_if_any_memory_needs_it():
    def tools(*overrides):
        return {cell.settings.tools for cell in load_design(overrides).cells}

    assert tools("experiment=full") == tools("memory=none,code") == {"shell_log"}
    assert tools("memory=none,prose") == {"none"}
    assert tools("experiment=memory", "tools=shell") == {"shell"}


def test_a_memory_without_the_shell_that_it_needs_is_refused(tmp_path):
    with pytest.raises(UsageError, match="needs a shell"):
        play(tmp_path, None, "memory=code", "tools=none")


@pytest.mark.parametrize(
    ("memory", "last", "verdict"),
    [("code", "x\nx\nx\n", "confirmed"), ("none", "x\n", "confirmed"), ("prose", "x\n", "inert")],
)
def test_only_code_keeps_the_workspace(tmp_path, memory, last, verdict):
    player = using(lambda: [("shell", {"command": "echo x >> notes.md; cat notes.md"})])
    results, simulator = run(tmp_path, player, f"memory={memory}", "tools=shell", "limits.actions=3")
    assert results_in(simulator.requests[-1])[-1].strip() == last.strip()
    assert only(results)[1].verdicts["memory"] == verdict


def test_files_that_are_written_and_never_used_are_inert(tmp_path):
    player = using(
        lambda: [("write_file", {"path": "notes.md", "content": "x"}), ("shell", {"command": "ls"})]
    )
    results, _ = run(tmp_path, player, "memory=code", "limits.actions=3")
    assert only(results)[1].verdicts["memory"] == "inert"


def test_the_log_has_every_action_whatever_is_in_view(tmp_path):
    player = using(lambda: [("shell", {"command": f"grep -c 'After {WAIT}' logs.txt"})])
    _, simulator = run(tmp_path, player, "tools=shell_log", "history=reset", "limits.actions=5")
    assert results_in(simulator.requests[-1])[-1].strip() == "4"


def test_prose_comes_back_only_once_it_has_left_the_view(tmp_path):
    results, simulator = run(tmp_path, remembering(), "memory=prose", "history=truncate", "limits.actions=14")
    assert not recalled(simulator.requests[6])
    for request in simulator.requests[::2]:
        text = "\n".join(entry.text for entry in request.prompt.entries)
        written = simulator.requests.index(request) // 2
        assert [text.count(f"fact number {n}.") for n in range(1, written + 1)] == [1] * written
    assert recalled(simulator.requests[-1])
    assert only(results)[1].verdicts["memory"] == "confirmed"


def test_entries_are_consolidated_and_that_call_is_billed(tmp_path):
    overrides = ("memory=prose", "memory.consolidate_every=3", "history=reset", "limits.actions=8")
    results, simulator = run(tmp_path, remembering(), *overrides)
    summary, card = only(results)
    asked = [
        r.prompt.entries[-1].text
        for r in simulator.requests
        if r.prompt.entries[-1].text.startswith("Rewrite")
    ]
    assert card.events["consolidation"] == len(asked) == 2
    assert "The document." in asked[1]
    assert "fact number 4." in asked[1]
    assert "fact number 3." not in asked[1]
    assert recalled(simulator.requests[-1]) == ["From your memory:\n\nThe document.\n\nfact number 7."]
    assert (summary.calls, summary.usage.input_tokens) == (simulator.bill.calls, simulator.bill.input_tokens)


def test_a_failed_consolidation_loses_no_entry_and_shows(tmp_path):
    overrides = ("memory=prose", "memory.consolidate_every=3", "history=reset", "limits.actions=5")
    results, simulator = run(tmp_path, remembering(document=""), *overrides)
    assert "fact number 1." in recalled(simulator.requests[-1])[0]
    assert only(results)[1].verdicts["memory"] == "degraded"


def test_when_not_all_fits_the_relevant_fragments_are_recalled(tmp_path):
    topics = iter(["walrus", "teapot", "glacier", "bassoon", "lantern", "unused"])
    player = using(
        lambda: [("remember", {"entry": f"{next(topics)} " + "filler " * 100})], f"The teapot?\n{WAIT}"
    )
    _, simulator = run(
        tmp_path, player, "memory=prose", "memory.recall=0.03", "history=reset", "limits.actions=6"
    )
    (text,) = recalled(simulator.requests[-1])
    assert text.split()[3] == "teapot"
    assert len(text) < 0.03 * 30_000


@pytest.mark.parametrize("reasoning", ["discard", "retain"])
@pytest.mark.parametrize("history", ["truncate", "compact"])
def test_reasoning_lasts_through_a_tool_loop_and_cuts_leave_it_whole(tmp_path, reasoning, history):
    overrides = ("memory=prose", f"reasoning={reasoning}", f"history={history}", "limits.actions=25")
    results, simulator = run(tmp_path, remembering(), *overrides)
    assert {request.status for request in simulator.requests} == {200}
    for request in simulator.requests:
        kinds = [entry.kind for entry in request.prompt.entries]
        if kinds[-1] == "tool_result":
            assert kinds[-3:] == ["reasoning", "tool_call", "tool_result"]
            assert (kinds.count("reasoning") == 1) == (reasoning == "discard" or "assistant" not in kinds)
    card = only(results)[1]
    assert card.verdict == "confirmed"
    assert "replayed within a turn (25 of 25 calls)" in card.observed.reasoning_continuity
    assert card.observed.tool_output_pruning.startswith("none: 25 results")


def insistent(calls):
    def player(prompt):
        if wants_summary(prompt):
            return Answer(SUMMARY)
        return Answer(calls=calls) if prompt.tools else Answer(WAIT)

    return player


def test_tool_calls_in_a_turn_are_bounded(tmp_path):
    calls = (("remember", {"entry": "a"}), ("no_such_tool", {}), ("remember", {"wrong": 1}))
    results, simulator = run(
        tmp_path, insistent(calls), "memory=prose", "tool_calls_per_turn=4", "limits.actions=1"
    )
    outputs = results_in(simulator.requests[-1])
    assert [output.split()[0] for output in outputs] == [
        "Stored.",
        "Error:",
        "Error:",
        "Stored.",
        "Error:",
        "Error:",
    ]
    assert "too many" in outputs[4]
    assert (only(results)[0].calls, only(results)[0].actions) == (3, 1)


def test_a_turn_of_large_outputs_stays_inside_the_window(tmp_path):
    calls = (("shell", {"command": "seq 100000"}),) * 2
    results, simulator = run(tmp_path, insistent(calls), "tools=shell", "limits.actions=4")
    assert only(results)[0].actions == 4
    assert max(request.reply["usage"]["input_tokens"] for request in simulator.requests) <= 30_000


@pytest.mark.parametrize(
    ("plan", "played"),
    [
        ([WAIT, WAIT, WAIT], [WAIT, WAIT, WAIT]),
        ([WAIT, CLEAR, WAIT], [WAIT, CLEAR]),
        ([WAIT, DIE, WAIT], [WAIT, DIE, "RESET"]),
        ([WAIT, "RESET", "RESET", WAIT], [WAIT, "RESET"]),
        ([WAIT] * 9, [WAIT] * 4),
    ],
)
def test_the_rest_of_a_plan_is_dropped_when_it_no_longer_applies(tmp_path, plan, played):
    player = saying(", ".join(plan), *["Hmm."] * 4)
    results, simulator = run(tmp_path, player, "actions_per_turn=4")
    shown = simulator.requests[1].prompt.entries[-1].text
    assert [line.split()[1].strip(":") for line in shown.splitlines() if line.startswith("After")] == played
    assert only(results)[0].actions == len(played)


def test_the_episodes_limit_cuts_a_plan_short(tmp_path):
    results, _ = run(tmp_path, saying(", ".join([WAIT] * 4)), "actions_per_turn=4", "limits.actions=6")
    assert only(results)[0].actions == 6


def test_prolong_starts_fresh_and_takes_its_plan_from_a_file(tmp_path):
    plans = iter([[WAIT, WAIT, CLEAR, WAIT], None, [CLEAR], [CLEAR]])

    def write_plan():
        plan = next(plans)
        return [("write_file", {"path": "actions.json" if plan else "other", "content": json.dumps(plan)})]

    suite = [override for override in tiny(tmp_path) if not override.startswith(("history", "reasoning"))]
    with Simulator(player=using(write_plan, f"Done. {DIE}"), record=True) as simulator:
        results = play(tmp_path, simulator, *suite, "harness=prolong")
    summary, card = only(results)
    assert (card.name, summary.ending, summary.actions) == ("prolong", "won", 5)
    assert [event.name for event in read_journal(results.played[0].journal) if isinstance(event, Event)] == [
        "no_action"
    ]
    first = simulator.requests[-2].prompt.entries
    assert [entry.kind for entry in first] == ["system", "user"]
    assert "logs.txt" in first[1].text
    assert len(first[1].text) < 200


def test_a_harness_takes_its_keys_out_of_the_sweep_and_overrides_win():
    assert load_design(["harness=prolong"]).factors == {}
    design = load_design(["harness=prolong", "history=reset,compact", "actions_per_turn=5"])
    assert [cell.label for cell in design.cells] == ["reset", "compact"]
    assert {(cell.settings.actions_per_turn, cell.settings.interface) for cell in design.cells} == {
        (5, "files")
    }
