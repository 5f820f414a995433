"""Break the service in every way that it claims to survive, and compare with an undisturbed run.

    python -m scripts.trials.faults [--readings 1000000] [--kills 30] [--only NAME]
    python -m scripts.trials.faults --only memory --readings 10000000

The tests run the same trials on fewer readings.
"""

import argparse
import itertools
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from scripts.local.broker import Broker, missing_tools
from scripts.trials.rig import PATIENCE, Input, Process, Rig, pump_model
from scripts.trials.saboteur import COMMIT_STEPS, STRUCK
from stream_skel import simulation
from stream_skel.kafka.remote import connect
from stream_skel.pipeline.commands import Accept, List

PARTITIONS = 4
SOURCES = 8
_TRICKLE_RESERVE = 30_000
MEMORY_LIMIT = 500e6


def messages(readings: int) -> list[Input]:
    """Eight pumps, half of which soon leak. Most send single readings, and some bad messages."""
    pumps = [
        itertools.islice(simulation.pump(100 + n, leaks=n < 4, wears=n >= 6), 5_500, None)
        for n in range(SOURCES)
    ]
    made: list[Input] = []
    for turn in itertools.count():
        n, size = turn % SOURCES, min(10 if turn % 101 == 0 else 1, readings)
        if not size:
            return made
        name, readings = f"pump-{n}", readings - size
        array = [{"pump": name, **reading} for reading, _ in itertools.islice(pumps[n], size)]
        made.append(
            (n % PARTITIONS, name.encode(), msgspec.json.encode(array[0] if size == 1 else array))
        )
        if turn % 997 == 0:
            made.append((n % PARTITIONS, name.encode(), b"not JSON"))
    raise AssertionError


def results(rig: Rig) -> dict[str, list[Any]]:
    """Everything that a run has published, and the state in which it left each model."""
    topics = rig.topics
    published = {"decisions": topics.decisions, "events": topics.events, "dead": topics.dead}
    found = {
        name: [(r.partition, r.key, r.value) for r in rig.read(topic)]
        for name, topic in published.items()
    }
    return found | {"models": [pipeline.parts() for pipeline in rig.pipelines()]}


class Load:
    """Publishes in the background: always a trickle, and a burst for each `more`."""

    def __init__(self, rig: Rig, stream: list[Input], bursts: int) -> None:
        self._burst = max(len(stream) - _TRICKLE_RESERVE, len(stream) // 2) // bursts
        self._allowed = 0
        self._thread = threading.Thread(target=self._publish, args=(rig, stream), daemon=True)
        self._thread.start()

    def _publish(self, rig: Rig, stream: list[Input]) -> None:
        sent = burst = 0
        while sent < len(stream):
            extra = min(self._allowed - burst, max(self._burst // 8, 1))
            rig.publish(stream[sent : sent + SOURCES + extra])
            sent, burst = sent + SOURCES + extra, burst + extra
            time.sleep(0.02 if extra else 0.15)

    def more(self) -> None:
        self._allowed += self._burst

    def finish(self) -> None:
        self._allowed, self._burst = sys.maxsize, 200_000
        self._thread.join()


def sabotaged(rig: Rig, plan: str, *options: Any) -> Process:
    return rig.serve(*options, program=(sys.executable, "-m", "scripts.trials.saboteur", plan))


def strike(worker: Process, load: Load, count: int = 1) -> None:
    """Wait, under load, for a sabotaged worker's `count`th fault."""
    load.more()
    worker.wait_for(lambda: len(worker.lines(STRUCK)) >= count, f"fault {count}")


def deciding(worker: Process, load: Load) -> None:
    """Wait, under load, until the worker commits a decision."""
    load.more()
    before = worker.metric("readings_total")
    worker.wait_for(lambda: worker.metric("readings_total") > before, "a decision")


@dataclass
class Trials:
    """Each trial is a method that raises AssertionError, or returns what it measured."""

    broker: Broker
    folder: Path
    readings: int
    kills: int = 30
    environment: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.model = pump_model(self.folder / "fleet.skel", SOURCES)
        self.stream = messages(self.readings)
        with self._rig() as rig:
            rig.publish(self.stream)
            rig.drain(rig.serve())
            self.undisturbed = results(rig)
            rig.discard()
        answers = [msgspec.json.decode(value) for *_, value in self.undisturbed["decisions"]]
        assert sum(len(a) if isinstance(a, list) else 1 for a in answers) == self.readings
        assert self.undisturbed["events"] and self.undisturbed["dead"]

    def _rig(self, model: Path | None = None) -> Rig:
        rig = Rig(self.broker.address, self.folder, model or self.model, PARTITIONS)
        rig.environment = dict(self.environment)
        return rig

    def _compare(self, rig: Rig, load: Load, worker: Process) -> None:
        load.finish()
        rig.drain(worker)
        for name, found in results(rig).items():
            expected = self.undisturbed[name]
            changed = sum(a != b for a, b in zip(found, expected, strict=False))
            assert (len(found), changed) == (len(expected), 0), (
                f"{name}: {len(found):,} for {len(expected):,}, of which {changed:,} differ"
            )
        rig.discard()

    def kills_at_random(self) -> str:
        """kill -9: a third at random moments, a third in snapshots, and a third in restores."""
        dice, waits = random.Random(0), []
        plans = itertools.cycle(
            ["after:chunk:kill", "after:replay:kill", None, "after:decode_parts:kill", None,
             "before:chunk:kill"]
        )  # fmt: skip
        with self._rig() as rig:
            load = Load(rig, self.stream, 2 * self.kills)
            for plan in itertools.islice(plans, self.kills):
                started = time.monotonic()
                if plan is None:
                    worker = rig.serve()
                    deciding(worker, load)
                    waits.append(time.monotonic() - started)
                    load.more()
                    time.sleep(dice.uniform(0, 0.5))
                    worker.end(signal.SIGKILL)
                else:
                    worker = sabotaged(rig, plan, "--snapshot-seconds", 0.3)
                    strike(worker, load)
                    assert worker.end(None) == -signal.SIGKILL
            self._compare(rig, load, rig.serve())
        return f"{self.kills} kills; deciding again {max(waits):.1f} s after a kill, at worst"

    def scale_out_and_in(self) -> str:
        with self._rig() as rig:
            load, workers, stops = Load(rig, self.stream, 6), [], []
            for _ in range(3):
                workers.append(rig.serve())
                deciding(workers[-1], load)
            for worker in workers[:2]:
                load.more()
                time.sleep(0.2)
                started = time.monotonic()
                assert worker.end() == 0
                stops.append(time.monotonic() - started)
            self._compare(rig, load, workers[2])
        return f"SIGTERM took {max(stops):.1f} s at worst"

    def freeze(self) -> str:
        """Once with a snapshot in an open transaction, and once before the transaction opens."""
        with self._rig() as rig:
            load = Load(rig, self.stream, 5)
            plan = "before:send_offsets_to_transaction:freeze,before:begin_transaction:freeze"
            zombie = sabotaged(rig, plan, "--snapshot-seconds", 0.001)
            for count in (1, 2):
                strike(zombie, load, count)
                heir = rig.serve()
                deciding(heir, load)
                assert heir.lines("Assigned")[-1]["partitions"] == list(range(PARTITIONS))
                errors = len(zombie.lines("Kafka at"))
                zombie.popen.send_signal(signal.SIGCONT)
                zombie.wait_for(lambda n=errors: len(zombie.lines("Kafka at")) > n, "the fence")
                assert heir.end() == 0
            assert zombie.metric("commits_total", outcome="aborted") >= 2
            self._compare(rig, load, zombie)
        return "fenced twice"

    def broker_restart(self) -> str:
        """Once killed, and once shut down in good order."""
        with self._rig() as rig:
            load, worker = Load(rig, self.stream, 5), rig.serve()
            for kill in (True, False):
                deciding(worker, load)
                load.more()
                time.sleep(0.2)
                self.broker.stop(kill=kill)
                try:
                    if kill:
                        worker.wait_for(lambda: worker.get("/readyz")[0] != 200, "unreadiness")
                        assert worker.get("/healthz")[0] == 200
                finally:
                    self.broker.start()
            self._compare(rig, load, worker)
        return "one kill and one clean restart"

    def commit_steps(self) -> str:
        """An error before and after each step, a commit that hangs, and kills round the last."""
        plan = [f"{when}:{step}:raise" for step in COMMIT_STEPS for when in ("before", "after")]
        plan += ["before:commit_transaction:hang", "before:commit_transaction:kill"]
        with self._rig() as rig:
            rig.environment["STREAM_SKEL_KAFKA_TRANSACTION_TIMEOUT_MS"] = "3000"
            load = Load(rig, self.stream, len(plan) + 2)
            for faults in (plan, ["after:commit_transaction:kill"]):
                worker = sabotaged(rig, ",".join(faults), "--snapshot-seconds", 0.1)
                for count in range(1, len(faults) + 1):
                    strike(worker, load, count)
                assert worker.end(None) == -signal.SIGKILL
            self._compare(rig, load, rig.serve())
        return f"{len(plan) + 1} faults"

    def accept_then_kill(self) -> str:
        """The owner dies before its commit, the next after it, and a third as the rest adopt."""
        readings = itertools.islice(simulation.pump(7, leaks=True), 5_500, None)
        size = min(self.readings // PARTITIONS, 50_000)
        stream = [
            (n, None, msgspec.json.encode(reading))
            for n in range(PARTITIONS)
            for reading, _ in itertools.islice(readings, size)
        ]
        with self._rig(pump_model(self.folder / "pump.skel")) as rig:
            rig.publish(stream)
            rig.drain(first := rig.serve())
            assert first.end() == 0
            with connect(rig.cluster, rig.topics) as service:
                listed = service.send(List(), PATIENCE).classes
                proposals = [c for c in listed if c["status"] == "proposed" and c["partition"] == 1]
                name = max(proposals, key=lambda c: c["size"])["name"]
                with ThreadPoolExecutor(1) as pool:
                    result = pool.submit(service.send, Accept(name, "leak"), 4 * PATIENCE)
                    for plan in ("after:receipt:kill", "before:obeyed:kill", "after:receipt:kill"):
                        assert sabotaged(rig, plan).end(None) == -signal.SIGKILL
                    rig.serve()
                    assert result.result().error is None
            told = Counter(event["event"] for event in rig.values(rig.topics.events))
            assert (told["accepted"], told["adopted"]) == (1, PARTITIONS - 1), told
            assert told["result"] == 2 * PARTITIONS, told
            for pipeline in rig.pipelines():
                assert pipeline.models()[None].describe("leak").status == "known"
                assert pipeline.status()[0].readings == size
            rig.discard()
        return f"accepted once and adopted {PARTITIONS - 1} times, through 3 kills"


def memory(broker: Broker, folder: Path, readings: int) -> str:
    """One worker's resident memory while it answers `readings` single messages."""
    stream, sizes = messages(min(readings, 1_000_000)), []
    laps = max(readings // 1_000_000, 1)
    with Rig(broker.address, folder, pump_model(folder / "fleet.skel", SOURCES), PARTITIONS) as rig:
        worker = rig.serve()
        for _ in range(laps):
            rig.publish(stream)
            rig.drain(worker)
            sizes.append(worker.memory("VmRSS"))
        peak = worker.memory("VmHWM")
        assert worker.metric("readings_total") == laps * min(readings, 1_000_000)
    assert peak < MEMORY_LIMIT and max(sizes) < 1.1 * max(sizes[:2]), (peak, sizes)
    return f"MB after each million: {[round(size / 1e6) for size in sizes]}; peak {peak / 1e6:.0f}"


TRIALS = (
    "kills_at_random",
    "scale_out_and_in",
    "freeze",
    "broker_restart",
    "commit_steps",
    "accept_then_kill",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--readings", type=int, default=1_000_000)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--only", nargs="+", choices=[*TRIALS, "memory"], default=TRIALS)
    args = parser.parse_args()
    if problem := missing_tools():
        sys.exit(problem)
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch, "kafka")) as broker:
        folder = Path(scratch)
        if names := [name for name in args.only if name in TRIALS]:
            trials = Trials(broker, folder, args.readings, args.kills)
            counts = {name: len(found) for name, found in trials.undisturbed.items()}
            print(f"undisturbed: {counts}", flush=True)
            for name in names:
                print(f"{name}: held; {getattr(trials, name)()}", flush=True)
        if "memory" in args.only:
            print(f"memory: held; {memory(broker, folder, args.readings)}")


if __name__ == "__main__":
    main()
