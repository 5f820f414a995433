import subprocess
import sys
from pathlib import Path

from scripts.papers.tables import Result, print_results

ROOT = Path(__file__).parents[2]


def test_the_experiments_that_need_no_files_reach_their_bars():
    command = [sys.executable, "-m", "scripts.papers", "wallace-kollias"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "| Synthetic: default | 95.7 |" in run.stdout
    assert "| Iris: Euclidean, refined | 74.0 |" in run.stdout
    assert "Wisconsin and Ionosphere were not run" in run.stderr


def test_a_median_under_its_bar_is_marked_and_fails(capsys):
    assert print_results("Met", [Result("a", [1, 5, 9], 6, bar=5), Result("b", [0])])
    assert not print_results("Short", [Result("c", [1, 4, 9], 6, bar=5)])
    assert "| c | 6.0 | 1.0 | 4.0 | 9.0 | 5.0 MISSED |" in capsys.readouterr().out
