"""Break the service in every way that it claims to survive, and compare with an undisturbed run.

    python -m scripts.trials.faults [--readings 1000000] [--kills 30] [--only NAME]
    python -m scripts.trials.faults --only memory --readings 10000000

The tests run the same trials on fewer readings.
"""

import argparse
import contextlib
import itertools
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from scripts.local.broker import Broker, missing_tools, three_brokers
from scripts.trials.load import (
    HOMES,
    PARTITIONS,
    SOURCES,
    Load,
    assert_same,
    deciding,
    messages,
    results,
    sabotaged,
    strike,
)
from scripts.trials.rig import PATIENCE, ROOT, STREAM_SKEL, Process, Rig, pump_model
from scripts.trials.saboteur import COMMIT_STEPS
from stream_skel import simulation
from stream_skel.kafka.cluster import describe
from stream_skel.pipeline.commands import (
    Accept,
    Close,
    List,
    ListAlerts,
    MarkFault,
    MarkNormal,
    ShowAlert,
    Undo,
)

MEMORY_LIMIT = 500e6
FROZEN_PARTITIONS = 12
FROZEN_SECONDS = 30
_ANSWER_SECONDS = 0.3
"""Between answers, so that they fall on both sides of a deploy."""
_BRIEF_COMMITS = {"STREAM_SKEL_KAFKA_TRANSACTION_TIMEOUT_MS": "3000"}
"""Where a commit hangs, a trial would otherwise wait 30 s for the worker to give it up."""


def _places(answers: list[tuple[int, bytes, bytes]]) -> list[tuple[int, int, int | None]]:
    """Where the readings were that these decisions or dead letters answer."""
    found = (msgspec.json.decode(value) for *_, value in answers)
    each = (one for some in found for one in (some if isinstance(some, list) else [some]))
    return [(one["partition"], one["offset"], one["index"]) for one in each]


@dataclass
class Trials:
    """Each trial is a method that raises AssertionError, or returns what it measured."""

    broker: Broker
    folder: Path
    readings: int
    kills: int = 30
    environment: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.model = pump_model(self.folder / "fleet.skel", SOURCES, timed=True)
        self.stream = messages(self.readings)
        with self._rig() as rig:
            rig.publish(self.stream)
            rig.drain(rig.serve())
            self.undisturbed = results(rig)
            assert rig.read(rig.topics.moved)
            rig.discard()
        answers = [msgspec.json.decode(value) for *_, value in self.undisturbed["decisions"]]
        assert sum(len(a) if isinstance(a, list) else 1 for a in answers) == self.readings
        assert self.undisturbed["events"] and self.undisturbed["dead"]

    @contextlib.contextmanager
    def _rig(
        self, model: Path | None = None, brokers: str | None = None, partitions: int = PARTITIONS
    ) -> Iterator[Rig]:
        with Rig(
            brokers or self.broker.address, self.folder, model or self.model, partitions
        ) as rig:
            rig.environment = dict(self.environment)
            rig.give_homes(HOMES)
            yield rig

    def _compare(self, rig: Rig, load: Load, worker: Process) -> None:
        load.finish()
        rig.drain(worker)
        assert_same(results(rig), self.undisturbed)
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
            rig.environment |= _BRIEF_COMMITS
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
            rig.environment |= _BRIEF_COMMITS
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
            listed = rig.service.ask(List()).classes
            proposals = [c for c in listed if c["status"] == "proposed" and c["partition"] == 1]
            name = max(proposals, key=lambda c: c["size"])["name"]
            sent = rig.service.submit(Accept(name, "leak"))
            for plan in ("after:receipt:kill", "before:applied:kill", "after:receipt:kill"):
                assert sabotaged(rig, plan).end(None) == -signal.SIGKILL
            rig.serve()
            assert rig.service.wait(sent, PATIENCE).error is None
            told = Counter(event["event"] for event in rig.values(rig.topics.events))
            assert (told["accepted"], told["adopted"]) == (1, PARTITIONS - 1), told
            assert told["result"] == 2 * PARTITIONS, told
            for monitor in rig.monitors():
                assert monitor.models()[None].describe("leak").status == "known"
                assert monitor.status()[0].readings == size
            rig.discard()
        return f"accepted once and adopted {PARTITIONS - 1} times, through 3 kills"

    def _answered(self, plans: list[str]) -> dict[str, list[object]]:
        """Half the readings; four answers, through a worker for each plan; and then the rest."""
        half = len(self.stream) // 2
        with self._rig() as rig:
            rig.publish(self.stream[:half])
            rig.drain(first := rig.serve())
            first.end(signal.SIGKILL if plans else signal.SIGTERM)
            alerts = sorted(rig.service.ask(ListAlerts()).alerts, key=lambda a: -a.readings)
            one, two, three = (
                next(a.id for a in alerts if a.source == f"pump-{n}") for n in (1, 0, 3)
            )
            signed = {"when": "2030-01-01T00:00:00Z", "who": "trial"}
            answers = [MarkFault(one, "leak"), MarkNormal(two), Undo(two), Close(three)]
            sent = rig.service.submit_all([msgspec.structs.replace(a, **signed) for a in answers])
            for plan in plans:
                assert sabotaged(rig, plan).end(None) == -signal.SIGKILL
            worker = rig.serve()
            assert [rig.service.wait(each, PATIENCE).error for each in sent] == [None] * len(sent)
            rig.publish(self.stream[half:])
            rig.drain(worker)
            assert all([fault.name for fault in m.faults] == ["leak"] for m in rig.monitors())
            found = results(rig)
            rig.discard()
        return found

    def answers_then_kill(self) -> str:
        """Workers die before the answers are committed, after it, and as the name spreads."""
        undisturbed = self._answered([])
        named = [value for _, key, value in undisturbed["events"] if key == b"pump-0"]
        assert any(b'"class":"leak"' in value for value in named), "another partition knows it"
        plans = ["after:receipt:kill", "before:applied:kill", "after:receipt:kill"]
        assert_same(self._answered(plans), undisturbed)
        return "four answers and a fleet-wide name, through 4 kills"

    def deploy_under_load(self) -> str:
        """Readings and answers keep coming while `deploy` runs, and a worker dies applying it."""
        new = pump_model(self.folder / "next.skel", SOURCES + 1, timed=True)
        third, answers = len(self.stream) // 3, {}
        with self._rig() as rig:
            rig.publish(self.stream[:third])
            rig.drain(worker := sabotaged(rig, "after:hand_over:kill"))
            alerts = [alert.id for alert in rig.service.ask(ListAlerts()).alerts]
            load = Load(rig, self.stream[third:], 4)
            deciding(worker, load)
            words = [*STREAM_SKEL, "deploy", str(new), *rig.address, "--timeout", str(PATIENCE)]
            with subprocess.Popen(words, stderr=subprocess.PIPE, cwd=ROOT) as deploy:
                while deploy.poll() is None:
                    if worker.popen.poll() is not None:
                        worker = rig.serve()
                    for alert in alerts[len(answers) :][:1]:
                        answers[rig.service.submit(MarkFault(alert, "leak"))] = alert
                    time.sleep(_ANSWER_SECONDS)
                assert deploy.returncode == 0, deploy.communicate()
            assert len(rig.workers) == 2, "the first was killed"
            assert {rig.service.wait(each, PATIENCE).error for each in answers} == {None}
            load.finish()
            rig.drain(worker)
            for alert in answers.values():
                assert rig.service.ask(ShowAlert(alert)).alerts[0].answer.name == "leak"
            assert all([fault.name for fault in m.faults] == ["leak"] for m in rig.monitors())
            events = rig.values(rig.topics.events)
            assert sum(event["event"] == "deployed" for event in events) == PARTITIONS
            opened = [event["id"] for event in events if event["event"] == "opened"]
            assert len(set(opened)) == len(opened) > len(alerts)
            found = results(rig)
            for name in ("decisions", "dead"):
                assert _places(found[name]) == _places(self.undisturbed[name]), name
            rig.discard()
        return f"{len(answers)} answers kept, and {len(opened)} alerts with ids of their own"

    def three_brokers(self, short: bool = False) -> str:
        """A broker is frozen as a worker starts. Unless `short`, another is frozen under a running
        worker, and the third is killed."""
        waits = []
        with three_brokers(self.folder / "cluster") as brokers:
            addresses = ",".join(broker.address for broker in brokers)
            with self._rig(brokers=addresses, partitions=FROZEN_PARTITIONS) as rig:
                own = describe(rig.reader.admin, rig.topics.own).values()
                assert {len(p["replica_nodes"]) for topic in own for p in topic} == {len(brokers)}
                rig.reader.committed(rig.places(rig.topics.readings)[0])  # makes Kafka's own topic
                with rig.cluster.producer(transactional_id="trial") as producer:
                    producer.init_transactions()  # and its other, while all three can hold them
                load = Load(rig, self.stream, 8)
                with brokers[0].frozen():
                    started, worker = time.monotonic(), rig.serve()
                    worker.wait_until_ready()
                    deciding(worker, load)
                    waits.append(time.monotonic() - started)
                if not short:
                    rig.wait_until_in_sync()
                    with brokers[1].frozen():
                        started = time.monotonic()
                        worker.wait_for(lambda: worker.get("/readyz")[0] != 200, "unreadiness")
                        worker.wait_until_ready()
                        deciding(worker, load)
                        waits.append(time.monotonic() - started)
                    rig.wait_until_in_sync()
                    brokers[2].stop(kill=True)
                    deciding(worker, load)
                    brokers[2].start()
                    assert max(waits) < FROZEN_SECONDS, (waits, worker.log.read_text())
                rig.wait_until_in_sync()
                load.finish()
                rig.drain(worker)
                found = results(rig)
        # The further partitions are idle, but each has its own settings and library.
        found["models"] = found["models"][: len(self.undisturbed["models"])]
        assert_same(found, self.undisturbed)
        return f"deciding {' and '.join(f'{wait:.0f}' for wait in waits)} s after a freeze"


def memory(broker: Broker, folder: Path, readings: int) -> str:
    """One worker's resident memory while it answers `readings` single messages."""
    stream, sizes = messages(min(readings, 1_000_000)), []
    laps = max(readings // 1_000_000, 1)
    with Rig(
        broker.address, folder, pump_model(folder / "fleet.skel", SOURCES, True), PARTITIONS
    ) as rig:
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
    "answers_then_kill",
    "deploy_under_load",
    "three_brokers",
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
