"""A simulated pump, for the demo, the example stack and the tests.

python -m stream_skel.simulation seed > seed.jsonl     # three healthy pumps, labelled
python -m stream_skel.simulation live | head           # for ever; one wears and one leaks
"""

import argparse
import itertools
import json
import signal
from collections.abc import Iterator
from typing import Any

import numpy as np

FEATURES = ("flow", "pressure", "current", "vibration", "temperature")
DRIFTING = "boost"
INTRUDER = "leak"
WEAR = (1_000, 9_000)
"""The readings between which a worn pump's vibration rises, in the class DRIFTING only."""
LEAK_STARTS = 6_000
SEED_READINGS = 1_500

#                 m³/h   bar     A  mm/s    °C
MEANS = {
    "idle":      (  4.0, 1.2,  6.0, 0.8, 38.0),
    "duty":      ( 42.0, 4.1, 18.0, 2.2, 52.0),
    "boost":     ( 63.0, 5.6, 27.0, 3.1, 61.0),
    INTRUDER:    ( 50.0, 2.3, 19.0, 2.5, 50.0),
}  # fmt: skip
NOISE = np.array([1.6, 0.14, 0.7, 0.16, 1.3])
LOAD = np.array([1.8, 0.12, 0.8, 0.05, 0.6])  # demand moves all the sensors together
_FULL_WEAR = np.array([0.0, 0.0, 0.0, 0.8, 2.0])
_MEAN_SPELL = 12  # readings for which the pump stays in one class


def pump(
    seed: int = 0, *, wears: bool = False, leaks: bool = False
) -> Iterator[tuple[dict[str, float], str]]:
    """One pump's readings with their true classes, without end. By default it stays healthy.

    >>> reading, label = next(pump())
    >>> tuple(reading) == FEATURES, label in ("idle", "duty", "boost")
    (True, True)
    """
    rng = np.random.default_rng(seed)
    position = 0
    while True:
        leaking = leaks and position >= LEAK_STARTS and rng.random() < 0.25
        label = INTRUDER if leaking else ("idle", "duty", "duty", "boost")[rng.integers(4)]
        spell = rng.geometric(1 / _MEAN_SPELL)
        rows = rng.normal(MEANS[label], NOISE, (spell, len(FEATURES)))
        rows += rng.normal(size=(spell, 1)) * LOAD
        if wears and label == DRIFTING:
            rows += np.interp(position, WEAR, (0, 1)) * _FULL_WEAR
        for row in np.abs(rows).round(3).tolist():
            yield dict(zip(FEATURES, row, strict=True)), label
        position += spell


def _in_turn(pumps: list[Iterator[tuple[dict[str, float], str]]]) -> Iterator[dict[str, Any]]:
    for readings in zip(*pumps, strict=True):
        for number, (reading, label) in enumerate(readings, 1):
            yield {"pump": f"pump-{number}", **reading, "mode": label}


def seed_batch() -> list[dict[str, Any]]:
    """Labelled readings of three healthy pumps. `pump` is the source and `mode` the label."""
    return list(itertools.islice(_in_turn([pump(1), pump(2), pump(3)]), 3 * SEED_READINGS))


def live(*, quiet: bool = False) -> Iterator[dict[str, Any]]:
    """What those pumps send later, without end: unless `quiet`, pump-2 wears and pump-3 leaks.

    One in fifty of pump-1's readings keeps its label, as if from an inspection.
    """
    pumps = [pump(4), pump(5, wears=not quiet), pump(6, leaks=not quiet)]
    for position, reading in enumerate(_in_turn(pumps)):
        if position % (50 * len(pumps)):
            del reading["mode"]
        yield reading


def _main() -> None:
    parser = argparse.ArgumentParser(description="Write three pumps' readings as JSON Lines.")
    parser.add_argument("stream", choices=["seed", "live", "quiet"])
    stream = parser.parse_args().stream
    if hasattr(signal, "SIGPIPE"):  # which Windows lacks
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for reading in seed_batch() if stream == "seed" else live(quiet=stream == "quiet"):
        print(json.dumps(reading))


if __name__ == "__main__":
    _main()
