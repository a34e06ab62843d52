"""The command as a newcomer meets it."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from ablate.simulator.player import REASONING_MARKER
from ablate.simulator.server import Simulator
from tests.support.runs import ablate, play

# Without the calls that belong to no episode, so that the table adds up to the bill.
SMALL = (
    "preflight=false",
    "recovery_checks=false",
    "seeds=1",
    "suite.games=[maze,swap,lock]",
    "limits.actions=25",
)
FIELDS = {
    *("reasoning_continuity", "state_storage", "compaction_trigger", "retained_tail"),
    *("tool_output_pruning", "failure_fallback", "model_switch"),
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    with Simulator(record=True) as simulator:
        process = ablate("run", *SMALL, f"model.base_url={simulator.url}", "name=demo", cwd=home)
    assert process.returncode == 0, process.stderr
    return home / "results" / "demo", process, simulator


def test_it_ends_with_the_effects_and_says_what_is_simulated(demo):
    _, process, _ = demo
    assert process.stdout.startswith("demo: new\n")
    for expected in ("history=compact", "reasoning:history", "95% interval", "simulated", "results/demo"):
        assert expected in process.stdout
    assert "\x1b" not in process.stdout
    assert process.stderr == ""


def test_a_finished_run_still_counts_its_actions_and_marks_its_dollars(demo):
    folder, _, simulator = demo
    again = ablate("run", *SMALL, f"model.base_url={simulator.url}", "name=demo", cwd=folder.parents[1])
    (status,) = [line for line in again.stdout.splitlines() if line.startswith("12/12 episodes")]
    assert f" {pd.read_csv(folder / 'episodes.csv').actions.sum():,} actions" in status
    assert status.endswith("(simulated)")


def test_the_tables(demo):
    folder, _, simulator = demo
    episodes, effects = pd.read_csv(folder / "episodes.csv"), pd.read_csv(folder / "effects.csv")
    assert " ".join(episodes.columns).startswith(
        "cell reasoning history game seed ending rhae levels actions calls input_tokens cached_tokens "
        "cache_write_tokens output_tokens reasoning_tokens usd compactions truncations retries seconds"
    )
    assert " ".join(effects.columns).startswith("metric effect estimate low high p p_holm games")
    assert len(episodes) == 12
    assert episodes.simulated.all()
    assert effects.simulated.all()
    for column in (
        "calls",
        "input_tokens",
        "cached_tokens",
        "cache_write_tokens",
        "output_tokens",
        "reasoning_tokens",
    ):
        assert episodes[column].sum() == getattr(simulator.bill, column)
    means = episodes.groupby("history").rhae.mean()
    estimate = effects.query("metric == 'rhae' and effect == 'history'").estimate.item()
    assert estimate == pytest.approx(means["compact"] - means["truncate"])


def test_the_cards(demo):
    folder, _, _ = demo
    cards = {path.stem: json.loads(path.read_text()) for path in folder.glob("cards/*.json")}
    assert len(cards) == 4
    for label, card in cards.items():
        assert set(card["declared"]) == set(card["observed"]) == FIELDS
        assert card["verdicts"] == dict.fromkeys(("reasoning", "history", "memory"), "confirmed")
        assert card["observed"]["reasoning_continuity"].startswith(
            "not replayed" if "discard" in label else "replayed"
        )
        assert ("summary" in card["observed"]["compaction_trigger"]) == ("compact" in label)
        assert card["observed"]["failure_fallback"] == "not observed"
        assert card["simulated"]
        assert "Simulated" in (folder / "cards" / f"{label}.md").read_text()


def test_no_reasoning_and_no_blob_is_stored_anywhere(demo):
    folder, process, simulator = demo
    blobs = [
        item["encrypted_content"]
        for r in simulator.requests
        for item in r.reply["output"]
        if "summary" in item
    ]
    assert any(REASONING_MARKER in entry.text for r in simulator.requests for entry in r.prompt.entries)
    assert (folder.parent / "mlflow.db").exists()
    stored = process.stdout.encode() + b"".join(
        path.read_bytes() for path in folder.parent.rglob("*") if path.is_file()
    )
    assert len(blobs) > 200
    assert not [secret for secret in [REASONING_MARKER, *blobs] if secret[-40:].encode() in stored]


def test_scores_are_the_same_in_another_folder(demo, tmp_path):
    again = play(tmp_path, None, *SMALL, "concurrency=1").episodes
    first = pd.read_csv(demo[0] / "episodes.csv")
    for column in ("rhae", "actions", "input_tokens", "output_tokens"):
        assert list(first[column]) == pytest.approx(list(again[column]))


def test_card_shows_one_cell_or_what_differed(demo):
    folder, _, _ = demo
    one = ablate("card", folder, "retain-compact", cwd=folder).stdout
    assert "Simulated" in one
    assert "Retained tail" in one
    difference = ablate("card", folder, "discard-truncate", "retain-truncate", cwd=folder).stdout
    assert "Reasoning continuity" in difference
    assert "State storage" not in difference
    assert "Did you mean 'retain-compact'" in ablate("card", folder, "retain-compat", cwd=folder).stderr


def test_bad_input_is_one_line_and_a_non_zero_exit(tmp_path):
    process = ablate("run", "history=compcat", cwd=tmp_path)
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr == "ablate: Unknown history 'compcat'. Did you mean 'compact'?\n"
    assert not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    heavy = "{'pandas', 'numpy', 'openai', 'mlflow', 'hydra', 'pydantic'}"
    code = f"import sys, ablate.cli; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
