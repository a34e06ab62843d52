import os

import pytest


@pytest.fixture(scope="session")
def encoding():
    """Real token counting where tiktoken's vocabulary is at hand."""
    return "o200k_base" if os.environ.get("TIKTOKEN_CACHE_DIR") else "bytes"
