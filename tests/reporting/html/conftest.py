import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.tracking import played_copy


@pytest.fixture(scope="session", autouse=True)
def _played_beforehand(tmp_path_factory):
    """Episodes cannot be played while a browser is open, and `played_copy` plays only once."""
    played_copy(tmp_path_factory.mktemp("played"))
