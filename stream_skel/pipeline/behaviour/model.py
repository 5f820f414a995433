"""The behaviour of a fleet's sources: their windows, the fleet's normal, and their own.

A source that is busy, or has been past the fleet's limits, gets a chain of its own. Its normal
is the fleet's until it has a past to adapt that to. The sources for which there is no room share
one chain, which has the shared model's name.
"""

import dataclasses
import zlib
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from stream_skel import storage
from stream_skel.pipeline.behaviour.conduct import Conduct, as_readings, levels, settings_for
from stream_skel.pipeline.behaviour.measures import EVENTS, Measures
from stream_skel.pipeline.behaviour.seeding import is_weekend
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Windows
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.normal import clock
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.saved import fill
from stream_skel.pipeline.settings import MIN_SEED
from stream_skel.pipeline.warmup import Warmup
from stream_skel.storage import Document

if TYPE_CHECKING:
    from stream_skel.pipeline.shared.model import SharedModel


def _packed(chain: Conduct) -> bytes:
    """Its state is many small arrays, and mostly zeros."""
    return zlib.compress(storage.encode(chain.to_state()), level=1)


class Behaviour:
    def __init__(self, shared: "SharedModel", measures: Measures) -> None:
        self._shared, self.measures, self.chains = shared, measures, shared.conducts
        self.fleet_settings = shared.context.settings
        """For its clock and whom it trusts, which never change."""
        self._settings = settings_for(measures, shared.context.settings)
        self.windows, self.fleet = Windows(measures), self._new_chain(shared.name)
        self._rhythm = np.zeros(clock.WEEK)
        """The usual level of a source's events at each hour, by the normal's clock."""

    def _new_chain(self, name: str | None) -> Conduct:
        context = dataclasses.replace(
            self._shared.context,
            name=name,
            settings=self._settings,
            stages={Classifying.name: self._shared.classifier},
            parity=0,
        )
        return Conduct(context, self.measures)

    def values(self, counts: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The readings that a normal gets."""
        hours = clock.hours_of(times, self.fleet_settings)
        return np.column_stack([levels(counts), self._rhythm[hours]])

    def fit(self, counts: np.ndarray, times: np.ndarray) -> None:
        """Learn the fleet's normal from its ordinary sources' readings."""
        settings = self.fleet_settings
        self._rhythm = clock.highest(levels(counts[:, EVENTS]), clock.hours_of(times, settings))
        random = np.random.default_rng(settings.seed)
        share = TUNING.weekend_share if is_weekend(times, settings) else TUNING.chance_share
        counts = counts * random.lognormal(0, share, counts.shape)
        counts += random.normal(0, TUNING.chance_events, counts.shape)
        self.fleet.learn(as_readings(self.values(counts, times)))

    def start(self, name: str) -> Conduct:
        """Give a source the fleet's normal in place of its own. Its alerts and answers stay."""
        if name not in self.chains:
            self.chains[name] = self._new_chain(name)
            self.chains[name].alerts.ledger.count = self._shared.alerts_made
        self.chains[name].normal.start_as(self.fleet.normal)
        self.chains[name].warmup = self.chains[name].warmup or Warmup(for_a_day=True)
        return self.chains[name]

    def busiest(self) -> dict[str, None]:
        """The sources that deserve a normal of their own."""
        sizes = {name: light.readings for name, light in self._shared.lights.items()}
        sizes |= {name: max(c.readings, sizes.get(name, 0)) for name, c in self.chains.items()}
        busy = sorted((-size, name) for name, size in sizes.items() if size >= MIN_SEED)
        return dict.fromkeys(name for _, name in busy[: TUNING.most_pasts])

    def has_room_for_past(self) -> bool:
        return len(self.chains) < TUNING.most_pasts + TUNING.crowded

    def review_warmups(self, now: int) -> None:
        """Start the busiest sources' warm-ups, and end those of them that are ready."""
        for name in self.busiest():
            if (chain := self.chains.get(name)) is None and self.has_room_for_past():
                self.start(name)
            elif chain and chain.warmup:
                is_alerting = bool(chain.alerts.open_ids())
                if chain.warmup.is_ready(self.fleet_settings, is_alerting, now):
                    chain.learn_past(chain.warmup.batch().numbers)

    def judge(self, results: Results, rows: np.ndarray) -> None:
        """Count these events, and judge the readings that they give."""
        batch, crowd, crowded_out = results.batch, str(self._shared.name), []
        assert batch.sources is not None
        readings = self.windows.read(batch, rows)
        values = self.values(readings.counts, batch.times[readings.rows])
        sources = batch.sources.take(readings.rows)
        names, groups = sources.tolist(), dict(sources.groups())
        others = np.flatnonzero([name == crowd or name not in self.chains for name in names])
        for place in others[self.fleet.departures(values[others]).max(axis=1) > 1].tolist():
            name = names[place]
            if name != crowd and name not in self.chains and len(self.chains) < TUNING.most_chains:
                self.start(name)
                groups[name] = groups[name][groups[name] >= place]
            elif name == crowd or name not in self.chains:
                crowded_out.append(place)
        if crowded_out:
            chain = self.chains.get(crowd) or self.start(crowd)
            out = readings.take(np.array(crowded_out))
            results.alerting[out.rows[chain.judge(results, out, values[crowded_out])]] = True
        for name, places in batch.sources.take(rows).groups():
            if name in self.chains and name != crowd:
                chain, own = self.chains[name], groups.get(name, rows[:0])
                alerting = np.array([bool(chain.alerts.open_ids())])
                if len(own):
                    later = chain.judge(results, readings.take(own), values[own])
                    alerting = np.append(alerting, later)
                latest = readings.rows[own].searchsorted(sent := rows[places], "right")
                results.alerting[sent[alerting[latest]]] = True

    def to_state(self) -> storage.Lazy:
        state = {
            "measures": msgspec.to_builtins(self.measures),
            "windows": self.windows.to_state(),
            "rhythm": self._rhythm.copy(),
            "fleet": self.fleet.to_state(),
            "chains": storage.Lazy(list(self.chains), lambda name: _packed(self.chains[name])),
        }
        return storage.Lazy(list(state), state.get)

    def restore(self, state: Document) -> None:
        self.windows.restore(state["windows"])
        self.fleet.restore(state["fleet"])
        fill(self._rhythm, state["rhythm"])
        self.take_sources(state)

    def take_sources(self, state: Document) -> None:
        """Of two chains for one source, the one that has had more readings stays."""
        for name, packed in state["chains"].items():
            stored = storage.decode(zlib.decompress(packed), "The behaviour of a source")
            if name not in self.chains or stored["readings"] > self.chains[name].readings:
                self.chains[name] = self._new_chain(name)
                self.chains[name].restore(stored)
