import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# A developer's own keys and servers must not be reached by the default tests.
for variable in ("MLFLOW_TRACKING_URI", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "ARC_API_KEY"):
    os.environ.pop(variable, None)


def pytest_xdist_auto_num_workers(config):
    """Only the whole suite is spread over the cores. Benchmarks would be switched off by it."""
    return 0 if config.option.file_or_dir else min(4, os.cpu_count() or 1)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("PRO-LONG's published plays and scorecards are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def arc_games():
    if not os.environ.get("ARC_GAMES"):
        pytest.skip("set ARC_GAMES to a folder that holds the 25 public games")
    return Path(os.environ["ARC_GAMES"])
