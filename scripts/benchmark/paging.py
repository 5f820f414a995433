"""Pages on recordings in time order, beside the peers.

    python -m scripts.benchmark.paging --data FOLDER unattended attended naming
    python -m scripts.benchmark.paging --data FOLDER pumps attacks

The first three need a folder of recordings, as `read_recordings` describes. The last two need one
with skab.csv.gz and kdd99_10pct.csv.gz. docs/benchmarks.md has the method.
"""

import argparse
import functools
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from scripts.benchmark.recordings import NORMAL, SETTLING, Operator, Recording, read_recordings
from scripts.papers.tables import print_table
from stream_skel import Monitor
from stream_skel.evaluation.paging import Pages, Watch, pages, spells
from stream_skel.evaluation.peers import PEERS, Peer
from stream_skel.evaluation.trials import watched

Detector = Callable[[Recording], Pages]

_MEASURES = ("score", "healthy_time_alerting", "covered", "average_precision", "pages_a_fault")
_FLEETS = {"3w", "batadal", "cranfield", "lbnl_ahu", "pronto", "skab", "tep"}
_FLEETS |= {"dbsherlock", "logan_river"}  # the families whose recordings repeat typed faults
_PUMP_STARTS = (0, 10_674, 14_211)  # the three regimes of SKAB's rig
_PUMP_SEEDS = range(350, 561, 15)
_ATTACK_SEED, _ATTACK_ROWS, _BURST = 7_000, 60_000, 10


def _scored(recording: Recording, watch: Watch) -> Pages:
    return pages(recording.labels, watch, [NORMAL], SETTLING)


def _alone(recording: Recording) -> Pages:
    return _scored(recording, watched(Monitor.bootstrap(recording.seed), recording.stream)[1])


def _with_operator(recording: Recording) -> Pages:
    """An alert that must be closed by hand counts as a false page."""
    operator = Operator(Monitor.bootstrap(recording.seed), recording.labels)
    found = _scored(recording, operator.attend(recording.stream))
    return found._replace(false_pages=found.false_pages + operator.closed)


def _by_peer(peer: Peer, recording: Recording) -> Pages:
    numbers = recording.seed.select_dtypes("number").columns
    parts = (part[numbers].to_numpy(float) for part in (recording.seed, recording.stream))
    return _scored(recording, peer.watch(*parts))


def forest_step(sensors: int) -> Callable[[list[float]], float]:
    """A new random cut forest's way to score a reading and learn it."""
    from krcf import RandomCutForest

    options = {"num_trees": 30, "sample_size": 256, "shingle_size": 4, "output_after": 32}
    forest = RandomCutForest({"dimensions": sensors, "random_seed": 1, **options})

    def step(row: list[float]) -> float:
        score = forest.score(row)
        forest.update(row)
        return score

    return step


def _random_cut_forest(rows: np.ndarray, _: int) -> np.ndarray:
    return np.array(list(map(forest_step(rows.shape[1]), rows.tolist())))


def _families(detector: Detector, recordings: Sequence[Recording]) -> pd.DataFrame:
    rows = {}
    for family, group in groupby(recordings, lambda recording: recording.family):
        members, started = list(group), time.process_time()
        figures = Pages.total(map(detector, members)).figures()
        rate = sum(len(member.labels) for member in members) / (time.process_time() - started)
        rows[family] = figures | {"log_rate": np.log(rate)}
    return pd.DataFrame(rows, dtype=float).T


def _cells(name: str, figures: pd.Series) -> list[str]:
    shown = ["" if np.isnan(figures[m]) else f"{figures[m]:.3f}" for m in _MEASURES]
    return [name, *shown, f"{np.exp(figures['log_rate']):,.0f}"]


def _compare(title: str, folder: Path, ours: Detector, peers: dict[str, Peer]) -> None:
    recordings = sorted(read_recordings(folder), key=lambda recording: recording.family)
    ours(recordings[0])  # loading the machine code is not what is measured
    table = _families(ours, recordings)
    lines = [_cells(*family) for family in table.iterrows()]
    lines += [_cells("**stream-skel**", table.mean())]
    for name, peer in peers.items():
        lines += [_cells(name, _families(functools.partial(_by_peer, peer), recordings).mean())]
    header = ["", *(m.replace("_", " ").capitalize() for m in _MEASURES), "Readings a CPU second"]
    print_table(title, header, lines)


def unattended(folder: Path) -> None:
    peers = dict(PEERS)
    if find_spec("krcf"):
        peers["random cut forest"] = Peer(_random_cut_forest, margin=0.6, opens=10)
    else:
        print("The random cut forest is left out: pip install krcf", file=sys.stderr)
    _compare("Unattended", folder, _alone, peers)


def attended(folder: Path) -> None:
    _compare("Attended", folder, _with_operator, {})


def _name_fleet(machines: list[Recording]) -> tuple[float, float]:
    """The shares of returning faults that got their name, and of other pages that got a name."""
    seed = pd.concat(each.seed.assign(machine=n) for n, each in enumerate(machines))
    monitor, taught, named, misnamed = Monitor.bootstrap(seed, by="machine"), set(), [], []
    for number, (_, _, stream, labels) in enumerate(machines):
        operator = Operator(monitor, labels)
        operator.attend(stream.assign(machine=number))
        called = {row: operator.called[alert] for alert, row in reversed(operator.opened.items())}
        for fault in spells(labels, [NORMAL]):
            rows, kind = (
                sorted(r for r in called if fault.start <= r < fault.stop),
                labels[fault][0],
            )
            if kind in taught:
                named.append(bool(rows) and called[rows[0]] == kind)
            elif rows:
                misnamed.append(called[rows[0]] in taught)
                taught.add(kind)
        misnamed += [name in taught for row, name in called.items() if labels[row] == NORMAL]
    return float(np.mean(named or [0])), float(np.mean(misnamed or [0]))


def naming(folder: Path) -> None:
    fleets = defaultdict(list)
    for recording in read_recordings(folder):
        if recording.family in _FLEETS:
            fleets[recording.family].append(recording)
    shares = {family: _name_fleet(machines) for family, machines in fleets.items()}
    shares["Mean"] = tuple(np.mean(list(shares.values()), axis=0))
    lines = [[name, *(f"{share:.2f}" for share in both)] for name, both in shares.items()]
    print_table("Naming", ["Fleet", "Named", "Misnamed"], lines)


def pumps(folder: Path) -> None:
    """SKAB's regimes as a fleet of three pumps, with seeds of many lengths."""
    table, results = pd.read_csv(folder / "skab.csv.gz"), []
    table["pump"] = np.searchsorted(_PUMP_STARTS, table.index, side="right")
    ages = table.groupby("pump").cumcount()
    for size in _PUMP_SEEDS:
        monitor = Monitor.bootstrap(table[ages < size], by="pump", label="label", normal=NORMAL)
        streams = [stream for _, stream in table[ages >= size].groupby("pump")]
        scored = [
            pages(s["label"].to_numpy(), watched(monitor, s)[1], [NORMAL], SETTLING)
            for s in streams
        ]
        results.append(Pages.total(scored).figures())
    shown = pd.DataFrame(results)[["faults", "caught", "false_pages", "healthy_time_alerting"]]
    lines = [[how, *(f"{x:.3g}" for x in shown.agg(how))] for how in ("min", "median", "max")]
    print_table("Pumps", ["Over the seeds", *shown.columns], lines)


def attacks(folder: Path) -> None:
    table = pd.read_csv(folder / "kdd99_10pct.csv.gz", nrows=_ATTACK_ROWS)
    monitor = Monitor.bootstrap(table[:_ATTACK_SEED], label="label", normal=NORMAL)
    labels = table["label"].to_numpy()[_ATTACK_SEED:]
    alerting = watched(monitor, table[_ATTACK_SEED:])[1].alerting
    bursts = [burst for burst in spells(labels, [NORMAL]) if burst.stop - burst.start >= _BURST]
    covered = sum(alerting[burst].any() for burst in bursts)
    line = [str(len(bursts)), str(covered), f"{alerting[labels == NORMAL].mean():.3f}"]
    print_table("Attacks", ["Bursts", "Under an alert", "Normal rows under an alert"], [line])


SECTIONS = {section.__name__: section for section in (unattended, attended, naming, pumps, attacks)}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    args = parser.parse_args(argv)
    with threadpool_limits(1):
        for name in args.sections:
            SECTIONS[name](args.data)


if __name__ == "__main__":
    main()
