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


def printed(analysis, simulated=False, verdicts=None):
    pipe = io.StringIO()
    print_analysis(
        Console(file=pipe, width=80, color_system=None), analysis, simulated=simulated, verdicts=verdicts
    )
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
    sections = printed(analyse(episodes(TWO_BY_TWO), TWO_BY_TWO), simulated=True).split("\n\n")
    assert len(sections) == 5
    assert all("simulated" in section for section in sections)


def test_only_results_that_rest_on_an_unconfirmed_cell_say_so():
    factors = {"history": ["truncate", "compact", "native", "full"]}
    verdicts = {("truncate",): "confirmed", ("compact",): "confirmed", ("native",): "inert"}
    text = printed(analyse(episodes(factors), factors), verdicts=verdicts)
    assert text.count("history[native-truncate] !") == 2
    assert "history[compact-truncate] !" not in text
    assert re.findall(r"not confirmed: (.*?)\.", " ".join(text.split())) == [
        "native (inert)",
        "full (no card)",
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
        table = episodes(factors, games)
        table.loc[table.index >= finished * len(table), "rhae"] = np.nan
        analysis = analyse(table, factors, blocks=schedule(table))
        text = printed(analysis, simulated=True, verdicts={})
        assert max(map(len, text.splitlines())) <= 80
        assert not re.search(r"\bnan|…", text)
        assert all(warning in " ".join(text.split()) for warning in analysis.warnings)


def test_free_and_unpriced_runs_show_no_false_ratio():
    table = paired(rhae=([1, 2], [3, 5]), usd=([0, 0], [0, 0]))
    assert "both zero" in printed(analyse(table, PAIR))
    assert "dollars" not in printed(analyse(table.assign(usd=np.nan), PAIR))
