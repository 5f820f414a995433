"""Accuracy, time and memory as readings get wide."""

import copy
from argparse import Namespace

from scripts.benchmark.data import sized
from scripts.benchmark.speed import cpu_seconds
from scripts.benchmark.wide_plant import WidePlant
from scripts.papers.tables import print_table
from stream_skel import SkeletonClassifier

WIDTHS = (64, 128, 256, 512, 1024, 2048, 4096)
_SEED_ROWS, _READINGS = 2_000, 5_000
_NEW_SHARE = 0.15


def _line(features: int, readings: int) -> list[str]:
    plant = WidePlant(features)
    seed, (rows, truth) = plant.draw(_SEED_ROWS), plant.draw(readings)
    model = SkeletonClassifier().bootstrap(*seed)
    seeding = cpu_seconds(lambda: SkeletonClassifier().bootstrap(*seed))
    seconds = cpu_seconds(SkeletonClassifier.observe_many, lambda: (copy.deepcopy(model), rows))
    right = (model.observe_many(rows).label.to_numpy() == truth).mean()
    counts, held = model.counts, sum(array.nbytes for array in model._engine.bank.arrays.values())
    rows, truth = plant.draw(_SEED_ROWS, new=_NEW_SHARE)
    caught = (model.observe_many(rows).status == "proposed")[truth == plant.classes].mean()
    return [
        f"{features:,}",
        f"{right:.3f}",
        str(counts.proposals_made),
        f"{caught:.2f}",
        f"{1e6 * seconds / readings:.1f}",
        f"{seeding:.2f}",
        f"{held / 1e6:.0f}",
        f"{counts.first_order_steps} / {counts.exact_steps}",
    ]


def wide(args: Namespace) -> None:
    header = ["Features", "Right", "Proposals", "New class proposed", "µs a reading"]
    header += ["Bootstrap, s", "Arrays, MB", "First-order / exact steps"]
    print_table("Wide readings", header, (_line(d, sized(args, _READINGS)) for d in WIDTHS))
