"""What text features cost, on generated flows, in readings a CPU second."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
import pandas as pd

from scripts.benchmark.speed import cpu_seconds
from scripts.papers.tables import print_table
from stream_skel import Monitor, SkeletonClassifier

_SEED = 4_000
_NUMBERS = [f"x{i}" for i in range(8)]
_FEW = ["proto", "service", "state"]
_KINDS = {
    "8 numbers": _NUMBERS,
    "And 3 text features of few values": [*_NUMBERS, *_FEW],
    "And a client's port, new in most readings": [*_NUMBERS, *_FEW, "port"],
}


def _flows(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    service = rng.geometric(0.4, count).clip(max=12)
    numbers = rng.normal(service[:, None], 1, (count, len(_NUMBERS)))
    return pd.DataFrame(numbers, columns=_NUMBERS).assign(
        proto=np.where(service % 2, "tcp", "udp"),
        service=[f"service {n}" for n in service],
        state=rng.choice(["SF", "S0", "REJ"], count, p=[0.9, 0.05, 0.05]),
        port=rng.integers(32_768, 61_000, count).astype(str),
    )


def _rates(table: pd.DataFrame) -> list[float]:
    seed, stream = table[:_SEED], table[_SEED:]
    readings, words = stream.to_dict("records"), [c for c in table if c not in _NUMBERS]

    def classifier() -> tuple[SkeletonClassifier]:
        return (SkeletonClassifier().bootstrap(seed, ["normal"] * _SEED),)

    def monitor() -> tuple[Monitor]:
        return (Monitor.bootstrap(seed, normal="normal", categories=words),)

    monitor()[0].observe(stream[:100])  # so that no try pays for compiling
    seconds = [
        cpu_seconds(lambda model: list(map(model.observe_one, readings)), classifier),
        cpu_seconds(lambda model: model.observe_many(stream), classifier),
        cpu_seconds(lambda model: model.observe(stream), monitor),
    ]
    return [len(stream) / each for each in seconds]


def text(args: Namespace) -> None:
    table = _flows(_SEED + max(int(30_000 * args.size), 200), args.seed)

    def lines() -> Iterator[list[str]]:
        for kind, columns in _KINDS.items():
            yield [kind, *(f"{rate:,.0f}" for rate in _rates(table[columns]))]

    heads = ["Features", "`observe_one`", "`observe_many`", "`Monitor.observe`"]
    print_table("Text features: readings a CPU second, after the bootstrap", heads, lines())
