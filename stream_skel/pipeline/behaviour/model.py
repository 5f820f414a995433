"""The behaviour of a fleet's sources: their windows, the fleet's normal, and their own chains.

A source has a chain if it has a past of its own, is gathering one, or has been past the fleet's
limits. The readings of all others cost one look by the fleet's normal.
"""

import dataclasses
from collections.abc import Collection
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from stream_skel.pipeline.behaviour import seeding
from stream_skel.pipeline.behaviour.conduct import Conduct, settings_for
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Readings, Windows
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.saved import fill
from stream_skel.pipeline.shared import pooling
from stream_skel.readings import Batch
from stream_skel.storage import Document

if TYPE_CHECKING:
    from stream_skel.pipeline.shared.model import SharedModel


def _is_a_past(times: np.ndarray, seconds: float) -> bool:
    return len(times) >= TUNING.own_readings and seeding.seconds_in(times) >= seconds


class Behaviour:
    def __init__(self, shared: "SharedModel", measures: Measures) -> None:
        self._shared, self.measures = shared, measures
        self._settings = settings_for(measures, shared.context.settings)
        self.windows = Windows(measures)
        self.fleet = self.new_chain(shared.name)
        self.chains: dict[str, Conduct] = {}
        self._borrowed = np.zeros((TUNING.borrowed_readings, len(measures.all)))

    def new_chain(self, name: str | None) -> Conduct:
        context = dataclasses.replace(
            self._shared.context,
            name=name,
            settings=self._settings,
            stages={Classifying.name: self._shared.classifier},
            parity=0,
        )
        return Conduct(context, self.measures)

    def _add(self, name: str) -> Conduct:
        self.chains[name] = chain = self.new_chain(name)
        chain.start_as(self.fleet)
        chain.alerts.ledger.count = self._shared.alerts_made
        return chain

    def learn(self, seed: Batch, apart: Collection[str] = ()) -> None:
        """Sources that are `apart` may have a past of their own, and are no part of the fleet's.

        A source that this seed shows too little of keeps the past that it had.
        """
        assert seed.sources is not None
        readings = seeding.readings_in(seed, self.windows)
        times, sources = seed.times[readings.rows], dict(seed.sources.take(readings.rows).groups())
        pooled = [places for name, places in sources.items() if name not in apart]
        pool = np.sort(np.concatenate(pooled or list(sources.values())))
        pool = pooling.evenly(pool, TUNING.pooled_readings)
        self.fleet.fit(readings.counts[pool], times[pool])
        random = np.random.default_rng(self._settings.seed)
        self._borrowed = readings.counts[random.choice(pool, len(self._borrowed))]
        for chain in self.chains.values():
            if not chain.has_past:
                chain.start_as(self.fleet)
        own = [name for name in sources if _is_a_past(times[sources[name]], TUNING.own_span)]
        for name in sorted(own, key=lambda name: (-len(sources[name]), name))[: TUNING.most_own]:
            chain, places = self.chains.get(name) or self._add(name), sources[name]
            chain.fit(readings.counts[places], times[places], self._borrowed)

    def judge(self, results: Results, rows: np.ndarray) -> None:
        """Count these events, and judge the readings that they give."""
        batch = results.batch
        assert batch.sources is not None
        readings = self.windows.read(batch, rows)
        codes, known = batch.sources.codes, batch.sources.values
        present = {known[code]: code for code in set(codes[rows].tolist())}
        firsts = {name: 0 for name in present if name in self.chains}
        is_own = np.isin(codes[readings.rows], [present[name] for name in firsts])
        if not is_own.all():
            firsts |= self._watch(batch, readings.take(~is_own))
        senders, read = codes[rows], codes[readings.rows]
        for name in sorted(firsts):
            chain = self.chains[name]
            places = np.flatnonzero((read == present[name]) & (readings.rows >= firsts[name]))
            own, alerting = readings.take(places), [bool(chain.alerts.ledger.open)]
            if len(places):
                alerting += chain.judge(results, own).tolist()
            if any(alerting):
                sent = rows[senders == present[name]]
                results.alert(sent[np.array(alerting)[own.rows.searchsorted(sent, "right")]])

    def _watch(self, batch: Batch, readings: Readings) -> dict[str, int]:
        """Give a chain to each source that is past the fleet's limits, and the row where it was."""
        assert batch.sources is not None
        rows, firsts = readings.rows[self.fleet.finds_out(batch, readings).any(axis=1)], {}
        for row in rows.tolist():
            name = batch.sources.values[batch.sources.codes[row]]
            if name not in self.chains and len(self.chains) < TUNING.most_chains:
                firsts[name] = row
                self._add(name)
        return firsts

    def give_pasts(self) -> None:
        """Let busy sources gather their readings, and learn from those that have a day's."""
        lights = self._shared.lights
        room = TUNING.most_own - sum(
            name in lights and (chain.has_past or chain.gathered is not None)
            for name, chain in self.chains.items()
        )
        for name in [n for n, light in lights.items() if light.readings >= TUNING.own_readings]:
            chain = self.chains.get(name)
            if chain is None or not (chain.has_past or chain.gathered is not None):
                if room > 0 and (chain or len(self.chains) < TUNING.most_chains):
                    (chain or self._add(name)).gathered = np.zeros((0, 1 + len(self.measures.all)))
                    room -= 1
            elif chain.gathered is not None and not chain.alerts.open_ids():
                times = chain.gathered[:, 0].astype(np.int64)
                if _is_a_past(times, TUNING.gathering):
                    chain.fit(chain.gathered[:, 1:], times, self._borrowed)

    def surplus(self) -> list[str]:
        """The sources that lose their chains when there is no room for another."""
        if len(self.chains) < TUNING.most_chains:
            return []
        lights = self._shared.lights

        def worth(name: str) -> tuple[bool, bool, int]:
            chain, turn = self.chains[name], lights[name].turn if name in lights else -1
            return name in lights and chain.has_past, bool(chain.alerts.open_ids()), turn

        quiet = [name for name, chain in self.chains.items() if not chain.alerts.is_active()]
        return sorted(sorted(quiet), key=worth)[: TUNING.most_chains // 4]

    def to_state(self) -> Document:
        return {
            "measures": msgspec.to_builtins(self.measures),
            "windows": self.windows.to_state(),
            "fleet": self.fleet.to_state(),
            "borrowed": self._borrowed,
            "chains": {name: chain.to_state() for name, chain in self.chains.items()},
        }

    def restore(self, state: Document) -> None:
        self.windows.restore(state["windows"])
        self.fleet.restore(state["fleet"])
        fill(self._borrowed, state["borrowed"])
        self.take_chains(state)

    def take_chains(self, state: Document) -> None:
        """Of two chains for one source, the one that has had more readings stays."""
        for name, stored in state["chains"].items():
            if name not in self.chains or stored["readings"] > self.chains[name].readings:
                self.chains[name] = self.new_chain(name)
                self.chains[name].restore(stored)
