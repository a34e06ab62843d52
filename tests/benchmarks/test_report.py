"""The report over 10,000 episodes, from their table: analysis, figures, tables and page."""

import pytest

from ablate.reporting.html.report import write_report
from tests.support.browser import browser, page  # noqa: F401
from tests.support.episode_tables import TWO_BY_TWO, episodes
from tests.support.studies import study_of

WIDE = {**TWO_BY_TWO, "harness": [f"harness_{n}" for n in range(25)]}
SHAPES = {
    "many seeds": (TWO_BY_TWO, 25, 100),
    "many games": (TWO_BY_TWO, 2500, 1),
    "many cells": (WIDE, 25, 4),
}


@pytest.fixture(params=SHAPES)
def build(request, tmp_path):
    factors, games, seeds = SHAPES[request.param]
    table = episodes(factors, games, seeds)
    assert len(table) == 10_000
    study_of({})  # Plays the game that its cards come from.
    (tmp_path / "viewer").mkdir()
    (tmp_path / "viewer/index.html").touch()  # So that every score is a link.
    return lambda: write_report(study_of(factors, table), tmp_path)


def test_building(benchmark, build):
    assert benchmark.pedantic(build, rounds=2)


def test_opening(benchmark, build, page, tmp_path):  # noqa: F811
    build()

    def open_and_paint():
        page.goto((tmp_path / "report.html").as_uri())
        page.evaluate("new Promise(requestAnimationFrame)")

    benchmark.pedantic(open_and_paint, rounds=3)
    assert page.locator(".card").count() >= 4
