"""Each reading of a batch to its source.

Sources are independent, so each takes all of its rows at once. The batch is cut only where the
fleet itself may change: at the end of a light source's warm-up, at a check of the light sources'
limits, where the fleet's clock moves, where a source is missed, and where a label may teach the
library. These fall at the same readings however it is batched.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from stream_skel.pipeline import lifecycle, silences
from stream_skel.pipeline.alerts import identifying, live_labels
from stream_skel.pipeline.fleet import LIBRARY_PART, SHARED_PART, Fleet, part_key
from stream_skel.pipeline.live.deciding import decide
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.roll import calling, clock
from stream_skel.pipeline.roll.timers import take_readings
from stream_skel.pipeline.shared import judging
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import Batch, Coded

Unlearnt = Callable[[str, np.ndarray], np.ndarray]
"""In a replay: those of some rows that the part with this key has yet to learn."""


def process(fleet: Fleet, batch: Batch, explain: bool, unlearnt: Unlearnt | None = None) -> Results:
    results, rows = Results(batch, explain), np.arange(len(batch.times))
    results.settings = fleet.settings
    rows = np.delete(rows, list(batch.refusals)) if batch.refusals else rows
    if fleet.settings.silences and len(rows):
        _judge_around_silences(fleet, results, rows, unlearnt)
    else:
        _judge(fleet, results, rows, unlearnt)
    results.finish()
    return results


def replay(
    fleet: Fleet, batch: Batch, positions: np.ndarray, through: Mapping[str, int]
) -> Results:
    """Catch up parts that were saved at different times: each learns from its position on."""

    def unlearnt(key: str, rows: np.ndarray) -> np.ndarray:
        return rows[positions[rows] >= through[key]] if key in through else rows[:0]

    return process(fleet, batch, False, unlearnt)


def _by_source(batch: Batch, rows: np.ndarray) -> Iterator[tuple[str | None, np.ndarray]]:
    sources = Coded.nothing(len(rows)) if batch.sources is None else batch.sources.take(rows)
    return ((name, rows[places]) for name, places in sources.groups())


def _judge(fleet: Fleet, results: Results, rows: np.ndarray, unlearnt: Unlearnt | None) -> None:
    start = 0
    if unlearnt is None:
        for place in live_labels.count(fleet, results, rows):
            _route(fleet, results, rows[start : place + 1], replaying=False)
            live_labels.teach(fleet, results, int(rows[place]))
            start = place + 1
    else:  # what labels taught was saved as it happened
        live_labels.count(fleet, results, unlearnt(LIBRARY_PART, rows))
        sources = (each for each in _by_source(results.batch, rows) if each[0] in fleet)
        behind = {name: unlearnt(part_key(name), own) for name, own in sources}
        if names := [name for name, own in behind.items() for _ in range(len(own))]:
            decide(fleet, results, np.concatenate([*behind.values()]), names)
        rows = unlearnt(SHARED_PART, rows)
    _route(fleet, results, rows[start:], replaying=unlearnt is not None)


def _route(fleet: Fleet, results: Results, rows: np.ndarray, replaying: bool) -> None:
    """Decide rows over which the library's names stay as they are."""
    if len(rows) and fleet.shared is not None:
        _Router(fleet, results, replaying).walk(rows)
    elif len(rows):
        decide(fleet, results, rows, [None] * len(rows))
    if results.told:
        results.publish()
        identifying.place_alerts(fleet, results.events)
    if fleet.library.waiting:
        identifying.place_proposals(fleet, results)


def _judge_around_silences(
    fleet: Fleet, results: Results, rows: np.ndarray, unlearnt: Unlearnt | None
) -> None:
    """No alert opens or ends in a silence, so `alerting` is as at the last judged reading."""
    is_silenced = silences.covered(fleet.settings, results.batch, rows)
    quiet = dict(_by_source(results.batch, rows[is_silenced]))
    was_alerting = {name: fleet.is_alerting(name) for name in quiet}
    _judge(fleet, results, rows[~is_silenced], unlearnt)
    if not quiet:
        return
    judged = dict(_by_source(results.batch, np.flatnonzero(results.decided)))
    results.silenced = np.zeros(len(results.batch), bool)
    for name, own in quiet.items():
        others = judged.get(name, own[:0])
        alerting = np.append(was_alerting[name], results.alerting[others])
        results.alerting[own] = alerting[others.searchsorted(own)]
        results.silenced[own] = results.decided[own] = True


class _Router:
    """One batch on its way through a fleet.

    A replay only concerns the shared part: any change of the full sources was saved as it happened.
    """

    def __init__(self, fleet: Fleet, results: Results, replaying: bool) -> None:
        assert fleet.shared is not None and results.batch.sources is not None
        self._fleet, self._shared, self._results = fleet, fleet.shared, results
        self._codes, self._names = results.batch.sources.codes, results.batch.sources.values
        self._replaying = replaying
        self._look_up_sources()

    def _look_up_sources(self) -> None:
        numbers = calling.timers_of(self._fleet).numbers(self._names)
        self._numbers, self._has_lights = np.array(numbers), min(numbers) < 0

    def walk(self, rows: np.ndarray) -> None:
        fleet, shared, results = self._fleet, self._shared, self._results
        fleet.changed.add(SHARED_PART)
        while len(rows):
            span = rows[: self._safe_length(rows)] if self._has_lights else rows
            may_expire = bool(self._has_lights or shared.lights or fleet.settings.idle_seconds)
            stamps = np.empty(len(span), np.int64)
            count, move, has_run_out = take_readings(
                span, results.batch.times, self._codes, self._numbers, stamps,
                (shared.clock.step, shared.clock.idle, may_expire),
                shared.clock.state, shared.timers.clock, shared.timers.table,
            )  # fmt: skip
            span, rows = rows[:count], rows[count:]
            self._decide(span, stamps[:count])
            may_change = has_run_out or move or self._has_lights
            if may_change and (told := list(self._after(span[-1], shared.clock.now, move))):
                results.told += [(int(span[-1]), event) for event in told]
                self._look_up_sources()

    def _safe_length(self, rows: np.ndarray) -> int:
        """How many of these rows can be decided before the light sources need attention."""
        codes = self._codes[rows[: 8 * TUNING.sweep_every]]  # so that no cut looks at all rows
        until_sweep = TUNING.sweep_every - self._shared.judged % TUNING.sweep_every
        places = np.flatnonzero(self._numbers[codes] < 0)[:until_sweep]
        names = map(self._names.__getitem__, codes[places].tolist())
        if (place := judging.first_to_end(self._shared, names)) is not None:
            return int(places[place]) + 1
        return int(places[-1]) + 1 if len(places) == until_sweep else len(codes)

    def _decide(self, rows: np.ndarray, stamps: np.ndarray) -> None:
        shared, results, full, codes = self._shared, self._results, rows, self._codes[rows]
        if self._has_lights and (light := self._numbers[codes] < 0).any():
            judging.judge(shared, results, rows[light], stamps[light])
            full, codes, stamps = rows[~light], codes[~light], stamps[~light]
        if len(codes) > 1:
            order = codes.argsort(kind="stable")
            full, codes, stamps = full[order], codes[order], stamps[order]
        names = list(map(self._names.__getitem__, codes.tolist()))
        shared.heard.update(zip(names, stamps.tolist(), strict=False))
        if names and not self._replaying:
            decide(self._fleet, results, full, names)
        if shared.behaviour is not None:
            shared.behaviour.judge(results, rows)

    def _after(self, row: int, now: int, move: int) -> Iterator[Event]:
        """What the reading at a cut brings about."""
        fleet, shared, name = self._fleet, self._shared, self._names[self._codes[row]]
        yield from calling.by_the_readings(fleet, shared.timers, self._replaying)
        light = shared.lights.get(name)
        if light is not None and light.turn == shared.judged - 1:
            if light.warmup is not None and light.warmup.remaining <= 0:
                yield from lifecycle.end_warmup(fleet, name, None if self._replaying else now)
            if shared.judged % TUNING.sweep_every == 0:
                yield from lifecycle.make_room(fleet)
        if move == clock.LEAPT and fleet.settings.idle_seconds is not None:
            # Or the first source to return from an outage would cost all others their normal.
            shared.heard = dict.fromkeys(shared.heard, now)
        if move in (clock.ADVANCED, clock.LEAPT):
            yield from lifecycle.review_behaviour(fleet, now)
            yield from lifecycle.expire_idle(fleet, now, full_too=not self._replaying)
        elif move == clock.JUMPED:
            lifecycle.restart_idle_times(fleet, now)
