import doctest
from pathlib import Path


def test_the_example_in_the_manual_runs():
    page = Path(__file__).parents[2] / "docs" / "monitor.md"
    results = doctest.testfile(str(page), module_relative=False)
    assert (results.failed, results.attempted > 0) == (0, True)
