import io
import re
from itertools import product

import numpy as np
import pytest
from rich.console import Console

from ablate.analysis import analyse
from ablate.reporting.terminal import print_analysis
from tests.support.episode_tables import PAIR, TWO_BY_TWO, episodes, paired, schedule

pytestmark = pytest.mark.filterwarnings("error")


def printed(analysis):
    pipe = io.StringIO()
    print_analysis(Console(file=pipe, width=80, color_system=None), analysis)
    return pipe.getvalue()


def test_two_factors_print_as_a_grid_with_effects_ratios_and_findings():
    analysis = analyse(episodes(TWO_BY_TWO), TWO_BY_TWO)
    text = printed(analysis)
    left, right = (f"{c.mean:.2f} [{c.low:.2f}, {c.high:.2f}]" for c in analysis.cells[2:4].itertuples())
    words = " ".join(text.split())
    assert "reasoning history=truncate history=compact" in words
    assert f"retain {left} {right}" in words
    assert re.search(r"retain-compact / discard-truncate( +\d\.\d\dx \[.*?\]){2}", text)
    assert all(finding in words for finding in analysis.findings)
    assert "simulated" not in text
    assert "confirmed" not in text


def test_every_section_says_that_it_is_simulated():
    sections = printed(analyse(episodes(TWO_BY_TWO).assign(simulated=True), TWO_BY_TWO)).split("\n\n")
    assert len(sections) == 5
    assert all("simulated" in section.lower() for section in sections)


def test_only_results_that_rest_on_an_unconfirmed_cell_say_so():
    factors = {"history": ["truncate", "compact", "native", "full"]}
    verdicts = {"truncate": "confirmed", "compact": "confirmed", "native": "inert", "full": "degraded"}
    table = episodes(factors)
    analysis = analyse(table.assign(verdict=table["history"].map(verdicts)), factors)
    assert analysis.effects["verdict"][:3].tolist() == ["confirmed", "inert", "degraded"]
    text = printed(analysis)
    assert text.count("history[native-truncate] !") == 2
    assert "history[compact-truncate] !" not in text
    assert re.findall(r"not confirmed: (.*?)\.", " ".join(text.split())) == [
        "native (inert)",
        "full (degraded)",
    ]


def test_a_finding_gives_the_tables_p():
    analysis = analyse(episodes(TWO_BY_TWO, games=4), TWO_BY_TWO)
    first = analysis.effects.iloc[0]
    assert first.p_flip < first.p_decision
    assert re.findall(r"p = ([\d.]+\d)", " ".join(analysis.findings)) == [
        f"{p:.3f}" for p in analysis.effects["p_decision"][:3]
    ]


def test_names_stay_text():
    factors = {"[bold]f": ["[/red]", ":smile:", "\x1b[2J"]}
    text = printed(analyse(episodes(factors), factors))
    assert all(name in text for name in ("[bold]f", "[/red]", ":smile:", r"\x1b[2J"))
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "factors", [{}, {"a": ["x"]}, TWO_BY_TWO, {**TWO_BY_TWO, "prompt.carry_forward": ["true", "false"]}]
)
def test_any_design_at_any_stage_fits_eighty_columns(factors):
    for games, finished in product([1, 9], [0, 0.6, 1]):
        table = episodes(factors, games).assign(simulated=True, verdict="unverified")
        table.loc[table.index >= finished * len(table), "rhae"] = np.nan
        analysis = analyse(table, factors, blocks=schedule(table))
        text = printed(analysis)
        assert max(map(len, text.splitlines())) <= 80
        assert not re.search(r"\bnan|…", text)
        assert all(warning in " ".join(text.split()) for warning in analysis.warnings)


def test_free_and_unpriced_runs_show_no_false_ratio():
    table = paired(rhae=([1, 2], [3, 5]), usd=([0, 0], [0, 0]))
    assert "both zero" in printed(analyse(table, PAIR))
    assert "dollars" not in printed(analyse(table.assign(usd=np.nan), PAIR))
