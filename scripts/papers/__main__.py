"""Reproduce the papers' experiments. Exits with 1 if a bar is missed.

python -m scripts.papers [PART ...] [--data FOLDER] [--seeds 20]
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from scripts.papers import clustering, skeletons

# Each part prints its tables and returns whether it reached its bars.
PARTS: dict[str, Callable[[argparse.Namespace], bool]] = {
    "million": clustering.million,  # first, as a child inherits its parent's peak memory
    "wallace-kollias": clustering.wallace_kollias,
    "state": skeletons.state,
    "rivals": clustering.rivals,
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Reproduce the papers' experiments.")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder of NAME.csv.gz files with a `label` column, among them breast_wisconsin "
        "and ionosphere; without it, what needs them is left out",
    )
    parser.add_argument("--seeds", type=int, default=20, help="seeds, from 0 (default: 20)")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    if args.seeds < 1:
        parser.error("--seeds must be 1 or more")
    if args.data and not any(args.data.glob("*.csv.gz")):
        parser.error(f"{args.data} holds no NAME.csv.gz file; point --data at a folder that does")
    try:
        reached = [PARTS[part](args) for part in args.parts or PARTS]
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing; add it, or leave --data out")
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
