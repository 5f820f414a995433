"""Accuracy and speed beside the peers, as Markdown tables. docs/benchmarks.md has the method.

    python -m scripts.benchmark --data FOLDER [SECTION ...]

FOLDER holds NAME.csv.gz files, each with numeric features and a column `label`.
"""

import argparse
import gc
import os
import platform
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from scripts.benchmark import accuracy, answers, carriers, commands, scale, speed, text, turns, wide
from scripts.benchmark.data import data_files

Section = Callable[[argparse.Namespace], None]

ON_DATA: list[Section] = [
    accuracy.emerging,
    accuracy.quiet,
    accuracy.live,
    accuracy.rank,
    accuracy.labelled,
    accuracy.delayed,
    speed.python,
]
GENERATED: list[Section] = [
    turns.turns,
    commands.run,
    commands.sources,
    commands.serve,
    commands.start,
    scale.scale,
    wide.wide,
    scale.calls,
    scale.kernel,
    carriers.carriers,
    text.text,
    answers.answers,
]
SECTIONS = {section.__name__: section for section in ON_DATA + GENERATED}


def _positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise argparse.ArgumentTypeError("give a number above 0")
    return float(text)


def _arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--data", type=Path, metavar="FOLDER", help="needed by the first seven sections")
    add("--sets", nargs="+", metavar="NAME", help="only these data sets")
    add("--draws", type=int, default=5, help="choices of hidden classes (default: 5)")
    add("--seed", type=int, default=0, help="another number gives other draws (default: 0)")
    add("--size", type=_positive, default=1.0, help="scales the streams: 0.1 is a short run")
    add("--no-peers", action="store_true", help="leave the peers out of the accuracy sections")
    args = parser.parse_args(argv)
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    if args.draws < 1 or args.seed < 0:
        parser.error("--draws must be 1 or more, and --seed 0 or more")
    args.sections = args.sections or list(SECTIONS)
    if any(SECTIONS[name] in ON_DATA for name in args.sections):
        if args.data is None or not data_files(args.data):
            parser.error("these sections need --data, a folder of NAME.csv.gz files")
        if absent := set(args.sets or ()) - set(data_files(args.data)):
            parser.error(f"{args.data} has no {min(absent)}.csv.gz")
    return args


def main(argv: list[str] | None = None) -> None:
    args = _arguments(argv)
    packages = ", ".join(f"{name} {version(name)}" for name in ("stream-skel", "river", "numba"))
    print(f"{platform.machine()}, {os.cpu_count()} cores; Python {platform.python_version()}")
    print(packages)
    with threadpool_limits(1):
        for name in args.sections:
            started = time.perf_counter()
            SECTIONS[name](args)
            print(f"{name} took {time.perf_counter() - started:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    gc.freeze()  # or whoever triggers a full collection pays for walking every library
    main()
