"""The behaviour of a fleet's sources: their windows, their pasts, and the fleet's normals.

A source that has been past the limits of the fleet's normal gets a chain of its own, with a copy of
that normal, so that a page says who, and an answer concerns it alone. The sources for which there
is no room share one chain, which has the shared model's name.
"""

import dataclasses
import zlib
from collections.abc import Collection
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from stream_skel import storage
from stream_skel.pipeline.behaviour import seeding
from stream_skel.pipeline.behaviour.conduct import Conduct, excess, settings_for
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.pasts import Pasts, Tally
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Readings, Windows
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.normal import clock
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.saved import fill
from stream_skel.pipeline.shared import pooling
from stream_skel.readings import Batch
from stream_skel.readings.times import SECOND
from stream_skel.storage import Document

if TYPE_CHECKING:
    from stream_skel.pipeline.shared.model import SharedModel


def _pool(groups: Collection[np.ndarray]) -> np.ndarray:
    return pooling.evenly(np.sort(np.concatenate([*groups])), TUNING.pooled_readings)


def _packed(chain: Conduct) -> bytes:
    """Its state is many small arrays, which would take ten times the room while all are saved."""
    return zlib.compress(storage.encode(chain.to_state()), level=1)


class Behaviour:
    def __init__(self, shared: "SharedModel", measures: Measures) -> None:
        self._shared, self.measures = shared, measures
        self._settings = settings_for(measures, shared.context.settings)
        self.windows, self.pasts = Windows(measures), Pasts(len(measures.all))
        self.strangers, self.regulars = self._new_chain(shared.name), self._new_chain(shared.name)
        """How far a source may be from the fleet's usual counts, and how far from its own."""
        self._limits = np.zeros((2, len(measures.all)))
        """Those of the two, so that an ordinary reading costs one comparison."""
        self.chains: dict[str, Conduct] = {}

    def _new_chain(self, name: str | None) -> Conduct:
        context = dataclasses.replace(
            self._shared.context,
            name=name,
            settings=self._settings,
            stages={Classifying.name: self._shared.classifier},
            parity=0,
        )
        return Conduct(context, self.measures)

    def _start(self, name: str) -> None:
        has_past = name in self.pasts.own or name == self._shared.name
        fleet = self.regulars if has_past else self.strangers
        self.chains[name].normal.start_as(fleet.normal)

    def hours_of(self, batch: Batch, readings: Readings) -> np.ndarray:
        return clock.hours_of(batch.times[readings.rows], self._shared.context.settings) % clock.DAY

    def learn(self, seed: Batch, apart: Collection[str] = ()) -> None:
        """Sources that are `apart` have a past of their own, and are no part of the fleet's.

        A source that this seed shows too little of keeps the past that it had.
        """
        assert seed.sources is not None
        readings = seeding.readings_in(seed, self.windows)
        counts, hours = readings.counts, self.hours_of(seed, readings)
        sources = dict(seed.sources.take(readings.rows).groups())
        pooled = {name: places for name, places in sources.items() if name not in apart} or sources
        pool = _pool(pooled.values())
        self.pasts.learn_fleet(Tally.of(counts[pool], hours[pool]))
        usual, regular = self.pasts.of_strangers()[hours], []
        self.strangers.fit(counts[pool], usual[pool])
        for name, places in sorted(sources.items(), key=lambda item: (-len(item[1]), item[0])):
            has_past = name in apart or seeding.is_a_past(seed.times[readings.rows[places]])
            if has_past and (name in self.pasts.own or self.pasts.has_room()):
                self.pasts.learn(name, Tally.of(counts[places], hours[places]))
                usual[places] = self.pasts.held_out(counts[places], hours[places])
                if name in pooled:
                    regular.append(places)
                else:
                    self.pasts.allow(name, counts[places], hours[places])
        pool = _pool(regular) if regular else pool
        self.regulars.fit(counts[pool], usual[pool])
        self._limits = np.array([self.strangers.limits(), self.regulars.limits()])
        for name in self.chains:
            self._start(name)

    def judge(self, results: Results, rows: np.ndarray) -> None:
        """Count these events, and judge the readings that they give."""
        batch, pasts = results.batch, self.pasts
        assert batch.sources is not None
        readings = self.windows.read(batch, rows)
        hours, sources = self.hours_of(batch, readings), batch.sources.take(readings.rows)
        groups = dict(sources.groups())
        usual, has_past = pasts.of_strangers()[hours], np.zeros(len(hours), np.intp)
        for name in groups.keys() & pasts.own.keys():
            usual[groups[name]], has_past[groups[name]] = pasts.own[name][hours[groups[name]]], 1
        is_out = (excess(readings.counts, usual) - self._limits[has_past]).max(axis=1) >= 0
        crowded_out = []
        for place in np.flatnonzero(is_out).tolist():
            if (name := sources.values[sources.codes[place]]) in self.chains:
                continue
            if len(self.chains) < TUNING.most_chains and name in self._shared.lights:
                self._watch(name)
                groups[name] = groups[name][groups[name] >= place]
            else:
                crowded_out.append(place)
        if crowded_out:
            crowd, out = self._watch(str(self._shared.name)), readings.take(np.array(crowded_out))
            alerted = crowd.judge(results, out, usual[crowded_out], pasts.own)
            results.alerting[out.rows[alerted]] = True
        for name, places in batch.sources.take(rows).groups():
            if (chain := self.chains.get(name)) is not None:
                own, alerting = groups.get(name, rows[:0]), [bool(chain.alerts.open_ids())]
                if len(own):
                    later = chain.judge(results, readings.take(own), usual[own], pasts.own)
                    is_out[own], alerting = is_out[own] | later, [*alerting, *later]
                latest = readings.rows[own].searchsorted(sent := rows[places], "right")
                results.alerting[sent[np.array(alerting)[latest]]] = True
        for name, places in sources.take(ordinary := np.flatnonzero(~is_out)).groups():
            if name in pasts.gathering:
                pasts.gathering[name].add(
                    readings.counts[ordinary[places]], hours[ordinary[places]]
                )

    def _watch(self, name: str) -> Conduct:
        """A source's chain, which is made if it has none."""
        if name not in self.chains:
            self.chains[name] = self._new_chain(name)
            self.chains[name].alerts.ledger.count = self._shared.alerts_made
            self._start(name)
        return self.chains[name]

    def give_pasts(self, now: int) -> None:
        """Let busy sources gather their readings, and learn from those that have a working day's.

        A weekend alone would make Monday's work look like an attack.
        """
        lights = self._shared.lights
        self.pasts.gather((n for n in lights if lights[n].readings >= TUNING.own_readings), now)
        day = np.array([now - TUNING.gathering * SECOND, now])
        if not clock.is_working_day(day, self._shared.context.settings).all():
            return
        alerting = {name for name, chain in self.chains.items() if chain.alerts.open_ids()}
        for name in self.pasts.ripen(now, alerting):
            if name in self.chains:
                self._start(name)

    def to_state(self) -> Document:
        return {
            "measures": msgspec.to_builtins(self.measures),
            "windows": self.windows.to_state(),
            "pasts": self.pasts.to_state(),
            "strangers": self.strangers.to_state(),
            "regulars": self.regulars.to_state(),
            "limits": self._limits,
            "chains": {name: _packed(chain) for name, chain in self.chains.items()},
        }

    def restore(self, state: Document) -> None:
        self.windows.restore(state["windows"])
        self.strangers.restore(state["strangers"])
        self.regulars.restore(state["regulars"])
        fill(self._limits, state["limits"])
        self.take_sources(state)

    def take_sources(self, state: Document) -> None:
        """Of two chains for one source, the one that has had more readings stays."""
        self.pasts.restore(state["pasts"])
        for name, packed in state["chains"].items():
            stored = storage.decode(zlib.decompress(packed), "The behaviour of a source")
            if name not in self.chains or stored["readings"] > self.chains[name].readings:
                self.chains[name] = self._new_chain(name)
                self.chains[name].restore(stored)
