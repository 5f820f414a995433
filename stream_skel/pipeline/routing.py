"""Each reading of a batch to its source.

Sources are independent, so each takes all of its rows at once. The batch is cut only where the
fleet itself may change: at the end of a light source's warm-up, at a check of the light sources'
limits, where the fleet's clock moves, and where a source is missed. These fall at the same readings
however it is batched.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping

import numpy as np

from stream_skel.pipeline import lifecycle, silences
from stream_skel.pipeline.alerts.finding import find_alert
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.fleet import INCIDENTS_PART, SHARED_PART, ElsewhereError, Fleet, part_key
from stream_skel.pipeline.live import deciding as live
from stream_skel.pipeline.records import Event, Outcome
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.roll import calling
from stream_skel.pipeline.shared import clock, judging
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.readings import Batch


def _to_judge(fleet: Fleet, results: Results) -> np.ndarray:
    """The rows that are neither refused nor in a silence."""
    batch, rows = results.batch, np.arange(len(results.decided))
    rows = np.delete(rows, list(batch.refusals)) if batch.refusals else rows
    if not (
        fleet.settings.silences and (silenced := silences.covered(fleet.settings, batch)).any()
    ):
        return rows
    silenced[list(batch.refusals)] = False
    names = {None} if batch.sources is None else set(batch.sources.take(silenced).tolist())
    chains: list[Chain] = [fleet[name] for name in names if name in fleet]
    if fleet.shared is not None:
        chains += [chain for name in names for chain in fleet.shared.chains_of(name)]
    results.silence(silenced, {chain.name for chain in chains if chain.alerts.open_ids()})
    return rows[~silenced[rows]]


def process(fleet: Fleet, batch: Batch, explain: bool = False) -> Outcome:
    results = Results(batch, explain)
    rows = _to_judge(fleet, results)
    if fleet.shared is not None:
        _Router(fleet, results).walk(rows)
    elif len(rows):
        left: np.ndarray | slice | None = slice(None)
        if live.suits(results, rows, [None]):
            left = live.decide(fleet, results, rows, [None] * len(rows))
        if left is not None:
            fleet.changing_source(None).process(results, rows[left])
    return _with_incidents(fleet, results.outcome())


def _with_incidents(fleet: Fleet, outcome: Outcome) -> Outcome:
    """Sources are judged one after another, so only now is it known which alert opened first."""
    if not fleet.incidents.waiting:
        return outcome
    for id, incident in fleet.incidents.group(outcome.events).items():
        with contextlib.suppress(ElsewhereError):  # it may have been forgotten since
            source, entry = find_alert(fleet, id)
            entry.incident = incident
            fleet.changing_chain(source).alerts.ledger.keep(entry)
        fleet.changed.add(INCIDENTS_PART)
        fleet.urgent.add(INCIDENTS_PART)
    return outcome


def replay(
    fleet: Fleet, batch: Batch, positions: np.ndarray, through: Mapping[str, int]
) -> Outcome:
    """Teach each part the readings from its position in `through` on."""
    results = Results(batch)
    rows = _to_judge(fleet, results)
    never = np.iinfo(np.int64).max

    def unlearnt(key: str, rows: np.ndarray) -> np.ndarray:
        return rows[positions[rows] >= through.get(key, never)]

    if fleet.shared is None:
        if len(rows := unlearnt(part_key(None), rows)):
            fleet.changing_source(None).process(results, rows)
        return _with_incidents(fleet, results.outcome())
    router = _Router(fleet, results, replaying=True)
    for name, places in router.by_source(rows):
        if len(fresh := unlearnt(part_key(name), rows[places])):
            fleet.changing_source(name).process(results, fresh)
    router.walk(unlearnt(SHARED_PART, rows))
    return _with_incidents(fleet, results.outcome())


class _Router:
    """One batch on its way through a fleet.

    A replay only concerns the shared part: any change of the full sources was saved as it happened.
    """

    def __init__(self, fleet: Fleet, results: Results, replaying: bool = False) -> None:
        assert fleet.shared is not None and results.batch.sources is not None
        self._fleet, self._shared, self._results = fleet, fleet.shared, results
        self._codes, self._names = results.batch.sources.codes, results.batch.sources.values
        self._replaying = replaying
        self._all_full = fleet.has_all(self._names)

    @functools.cached_property
    def _is_full(self) -> np.ndarray:
        return np.fromiter(map(self._fleet.__contains__, self._names), bool, len(self._names))

    def by_source(self, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each full source among `rows`, and its places in them."""
        codes = self._codes[rows]
        if len(self._names) == 1:
            if self._is_full[0] and len(rows):
                yield self._names[0], np.arange(len(rows))
            return
        places = np.flatnonzero(self._is_full[codes])
        narrow = codes[places].astype(np.min_scalar_type(len(self._names)))  # which sorts by radix
        places = places[np.argsort(narrow, kind="stable")]
        sorted_codes = codes[places]
        starts = np.flatnonzero(np.diff(sorted_codes, prepend=-1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(places)], strict=False):
            yield self._names[sorted_codes[start]], places[start:stop]

    def walk(self, rows: np.ndarray) -> None:
        if not len(rows):
            return
        fleet, shared = self._fleet, self._shared
        fleet.changed.add(SHARED_PART)
        sent, codes, names = self._results.batch.times[rows], self._codes[rows], self._names
        stamps, nows, moves = shared.clock.read(sent, codes, names)
        cuts = moves.nonzero()[0].tolist()
        if cuts and self._all_full and not shared.lights and fleet.settings.idle_seconds is None:
            cuts = [cut for cut in cuts if moves[cut] == clock.JUMPED]  # none can expire
        start = 0
        for cut in [*cuts, len(rows) - 1]:
            while start <= cut:
                stop = (
                    cut + 1 if self._all_full else start + self._safe_length(rows[start : cut + 1])
                )
                timers = calling.timers_of(fleet)
                count, has_run_out = timers.run(sent[start:stop], codes[start:stop], names)
                part, start = slice(start, start + count), start + count
                self._decide(rows[part], codes[part], stamps[part])
                move = moves.item(last := start - 1)
                if has_run_out or move or not self._all_full:
                    for event in self._after(rows[last], int(nows[last]), move):
                        self._results.tell(int(rows[last]), event)
                        self._notice(event.source)

    @functools.cached_property
    def _code_of(self) -> dict[str | None, int]:
        return {name: code for code, name in enumerate(self._names)}

    def _notice(self, name: str | None) -> None:
        """A source may have become a full one, or have ceased to be."""
        if name in self._code_of:
            self._is_full[self._code_of[name]] = name in self._fleet
            self._all_full = bool(self._is_full.all())

    def _safe_length(self, rows: np.ndarray) -> int:
        """How many of these rows can be decided before the light sources need attention."""
        shared = self._shared
        rows = rows[: 8 * TUNING.sweep_every]  # so that many cuts do not each look at all rows
        until_sweep = TUNING.sweep_every - shared.judged % TUNING.sweep_every
        places = np.flatnonzero(~self._is_full[self._codes[rows]])[:until_sweep]
        names = map(self._names.__getitem__, self._codes[rows[places]].tolist())
        if (place := judging.first_to_end(shared, names)) is not None:
            return int(places[place]) + 1
        return int(places[-1]) + 1 if len(places) == until_sweep else len(rows)

    def _decide(self, rows: np.ndarray, codes: np.ndarray, stamps: np.ndarray) -> None:
        fleet, shared, results = self._fleet, self._shared, self._results
        if self._replaying or not (len(fleet) and live.suits(results, rows, self._names)):
            self._decide_in_stretches(rows, stamps)
        else:
            names = [self._names[code] for code in codes.tolist()]
            heard = zip(names, stamps.tolist(), strict=True)
            shared.heard.update(heard if self._all_full else (h for h in heard if h[0] in fleet))
            if (left := live.decide(fleet, results, rows, names)) is not None:
                self._decide_in_stretches(rows[left], stamps[left])
        if shared.behaviour is not None:
            shared.behaviour.judge(results, rows)

    def _decide_in_stretches(self, rows: np.ndarray, stamps: np.ndarray) -> None:
        for name, places in self.by_source(rows):
            self._shared.heard[name] = int(stamps[places[-1]])
            if not self._replaying:
                self._fleet.changing_source(name).process(self._results, rows[places])
        light = ~self._is_full[self._codes[rows]]
        if light.any():
            judging.judge(self._shared, self._results, rows[light], stamps[light])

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
