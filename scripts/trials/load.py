"""What the fault trials publish, how they pace it, and what they compare."""

import itertools
import sys
import threading
import time
from typing import Any

import msgspec

from scripts.trials.rig import START, Input, Process, Rig
from scripts.trials.saboteur import STRUCK
from stream_skel import simulation, storage
from stream_skel.pipeline.fleet import LIBRARY_PART, SHARED_PART, is_source_part

PARTITIONS = 4
SOURCES = 8
HOMES = {"pump-1": 2, "pump-6": 0}
"""These two live elsewhere than their readings come, so that every trial moves some."""
_TRICKLE_RESERVE = 30_000


def messages(readings: int) -> list[Input]:
    """Eight pumps, of which some leak or wear. Most send single readings, and some bad messages.

    A pump that is moved meets no other's trouble, since whichever comes first gives them their ids.
    """
    pumps = [
        enumerate(
            itertools.islice(
                simulation.pump(100 + n, leaks=n in (0, 1, 3), wears=n in (5, 7)), 5_500, None
            ),
            START,
        )
        for n in range(SOURCES)
    ]
    made: list[Input] = []
    for turn in itertools.count():
        n, size = turn % SOURCES, min(10 if turn % 101 == 0 else 1, readings)
        if not size:
            return made
        name, readings = f"pump-{n}", readings - size
        array = [
            {"pump": name, "time": when, **reading}
            for when, (reading, _) in itertools.islice(pumps[n], size)
        ]
        made.append(
            (n % PARTITIONS, name.encode(), msgspec.json.encode(array[0] if size == 1 else array))
        )
        if turn % 997 == 0:
            made.append((n % PARTITIONS, name.encode(), b"not JSON"))
    raise AssertionError


def results(rig: Rig) -> dict[str, list[Any]]:
    """Everything that a run has published, and the state in which it left each model.

    Only each source's own order is fixed, since moved readings take their time. That leaves out the
    shared part, which keeps one clock for all of a partition's sources.
    """
    topics = rig.topics
    published = {"decisions": topics.decisions, "events": topics.events, "dead": topics.dead}
    found: dict[str, list[Any]] = {
        name: sorted(
            ((r.partition, r.key or b"", r.value) for r in rig.read(topic) if not _is_receipt(r)),
            key=lambda message: message[:2],
        )
        for name, topic in published.items()
    }
    parts = [part for monitor in rig.monitors() for part in monitor.parts().items()]
    models = [(key, _without_first_sight(key, part)) for key, part in parts if key != SHARED_PART]
    return found | {"models": models}


def _without_first_sight(key: str, part: bytes) -> bytes:
    """A fault's id is fixed, but not which partition saw it first: each has its own pace."""
    state = storage.decode(part, key)
    if key == LIBRARY_PART:
        state["unnamed"] = sorted({sighting["id"] for sighting in state["unnamed"]})
    elif is_source_part(key):
        for _, origin in state["stages"]["classifier"]["state"]["origins"]:
            origin.pop("by", None)
    return storage.encode(state)


def _is_receipt(record: Any) -> bool:
    return bool(record.value.startswith(b'{"event":"result"'))


def assert_same(found: dict[str, list[Any]], undisturbed: dict[str, list[Any]]) -> None:
    for name, expected in undisturbed.items():
        changed = [(a, b) for a, b in zip(found[name], expected, strict=False) if a != b]
        assert (len(found[name]), len(changed)) == (len(expected), 0), (
            f"{name}: {len(found[name]):,} for {len(expected):,}, of which {len(changed):,} "
            f"differ, first {str(changed[:1])[:1000]}"
        )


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
