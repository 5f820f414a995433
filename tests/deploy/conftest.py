import os

import pytest

from scripts.local.stack import missing_tools


@pytest.fixture(scope="session")
def lacking():
    """Call it with what is missing: it skips, or in CI fails."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def prometheus_tools(lacking):
    if problem := missing_tools():
        lacking(problem)
