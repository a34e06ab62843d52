import os
from unittest import mock

import pytest


@pytest.fixture(scope="session")
def toolkit():
    with mock.patch.dict(os.environ):  # The import loads any .env file.
        import arc_agi
    return arc_agi
