"""Run the tests with every dependency at the lowest version that pyproject.toml allows.

    python scripts/release/check_floors.py [--short] [--keep FOLDER] [PYTEST_ARGUMENTS...]

Use the lowest Python that the project supports: old releases have no wheels for new ones.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]

SHORT = [
    "tests/readings/test_carriers.py",
    "tests/readings/test_registry.py",
    "tests/readings/test_times.py",
    "tests/files/test_formats.py",
    "tests/model/test_input.py",
    "tests/console/test_report.py",
    "tests/cli/test_exports.py",
]
"""Tests that lean most on the libraries, and need no server."""


def floors() -> list[str]:
    """Each dependency that has a floor, pinned to it. Users may give polars frames too."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    polars = [r for r in project["optional-dependencies"]["test"] if r.startswith("polars")]
    floored = (r for r in [*project["dependencies"], *polars] if ">=" in r)
    return [requirement.partition(",")[0].replace(">=", "==") for requirement in floored]


def check(environment: Path, pins: list[str], tests: list[str]) -> int:
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    install = [python, "-m", "pip", "install", "-q", "--no-compile", "-e", ".[test]", *pins]
    subprocess.run(install, check=True, cwd=CHECKOUT)
    return subprocess.run([python, "-m", "pytest", *tests], cwd=CHECKOUT).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--short", action="store_true", help="a few quick tests, as in CI")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the environment here")
    args, tests = parser.parse_known_args()
    pins = floors()
    if args.short:  # with the usual numba, the kernels need not be compiled again
        pins, tests = [pin for pin in pins if not pin.startswith("numba")], tests + SHORT
    with tempfile.TemporaryDirectory() as folder:
        return check((args.keep or Path(folder)).resolve(), pins, tests)


if __name__ == "__main__":
    sys.exit(main())
