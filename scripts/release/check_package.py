"""Install the committed tree as a newcomer would, and use it outside the checkout.

    python scripts/release/check_package.py [--python PYTHON]

A wheel and a git URL each go into a clean environment, where `demo`, `bootstrap` and `run` must
work. The wheel is then used again by a user who can write neither to it nor to a home folder.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SEED_ROWS = 300

LIGHT_IMPORT = """
import importlib.resources, sys
from stream_skel import SkeletonClassifier
assert importlib.resources.files("stream_skel").joinpath("py.typed").is_file(), "no py.typed"
unwanted = {"kafka", "matplotlib", "rich", "stream_skel.cli", "stream_skel.kafka"}
loaded = unwanted & set(sys.modules)
assert not loaded, f"importing the classifier loads {loaded}"
"""


def call(*words: object, **how) -> str:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, **how)
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"FAILED: {' '.join(done.args)}\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout


def install(python: str, environment: Path, requirement: object) -> None:
    call(python, "-m", "venv", environment)
    call(environment / "bin/pip", "install", requirement, cwd=environment)


def write_readings(folder: Path) -> None:
    chance = random.Random(0)
    rows = [
        f"{chance.gauss(temp, 1):.2f},{chance.gauss(flow, 0.2):.3f},{state}\n"
        for temp, flow, state in [(20, 1, "idle"), (60, 5, "duty")] * (SEED_ROWS // 2)
    ]
    (folder / "seed.csv").write_text("temp,flow,state\n" + "".join(rows))
    (folder / "live.csv").write_text("temp,flow\n20,1\n60,5\n200,-40\n")


def use(environment: Path, folder: Path, home: Path, runner: Sequence[str] = ()) -> None:
    """Run the commands in a new `folder`, with none of the caller's settings."""
    folder.mkdir()
    write_readings(folder)
    how = {"cwd": folder, "env": {"HOME": str(home), "PATH": os.defpath}}
    command = [*runner, environment / "bin/stream-skel"]
    call(*runner, environment / "bin/python", "-c", LIGHT_IMPORT, **how)
    call(*command, "demo", stdin=subprocess.DEVNULL, **how)
    call(*command, "bootstrap", "seed.csv", "--label", "state", "-o", "pump.skel", **how)
    answers = call(*command, "run", "live.csv", "--model", "pump.skel", **how).splitlines()
    labels = [json.loads(answer)["label"] for answer in answers]
    if labels != ["idle", "duty", None]:
        sys.exit(f"FAILED: run gave the labels {labels}")
    print(f"ok: {folder.name}", flush=True)


def use_read_only(environment: Path, folder: Path) -> None:
    # Permissions do not bind root until it gives up the right to override them.
    runner = (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    )
    call("chmod", "-R", "a-w", environment)
    try:
        call(*runner, "sh", "-c", '! touch "$0/probe"', environment)
        use(environment, folder, home=environment, runner=runner)
    finally:
        call("chmod", "-R", "u+w", environment)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", default=sys.executable, help="the Python to install into")
    python = parser.parse_args().python
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        call("git", "clone", CHECKOUT, work / "source")
        call(python, "-m", "venv", work / "builder")
        call(work / "builder/bin/pip", "wheel", "--no-deps", "-w", work / "dist", work / "source")
        [wheel] = (work / "dist").glob("*.whl")

        install(python, work / "wheel", wheel)
        use(work / "wheel", work / "from a wheel", home=work / "home-1")
        use_read_only(work / "wheel", work / "from a read-only install")
        install(python, work / "git", f"git+{CHECKOUT.as_uri()}")
        use(work / "git", work / "from a git URL", home=work / "home-2")


if __name__ == "__main__":
    main()
