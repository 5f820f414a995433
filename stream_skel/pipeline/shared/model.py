"""One model for all light sources, with alerts for each.

Every light reading passes the fleet's ranges and the shared classifier. An ordinary source costs
a few counters. One that has sent several strange readings is watched: it gets a short chain of its
own, so that a page says who. Strange readings of all the others count towards alerts of "*".
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import numpy as np

from stream_skel import storage
from stream_skel.pipeline import saved, warmup
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.chain import Chain, as_seed
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.rates import Rates
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.results import Results
from stream_skel.pipeline.shared.clock import Clock
from stream_skel.pipeline.shared.light import Light
from stream_skel.pipeline.shared.normal import FleetNormal
from stream_skel.pipeline.shared.trouble import LastingTrouble
from stream_skel.pipeline.shared.tuning import TUNING
from stream_skel.pipeline.source import call_normal, named_faults
from stream_skel.pipeline.stage import Context, Seed, Stretch
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import times
from stream_skel.storage import Document

SHARED = "*"
"""The shared model's name among the sources."""


class SharedModel(Chain):
    def __init__(self, context_of: Callable[[str], Context]) -> None:
        super().__init__(context_of(SHARED), (FleetNormal, Classifying, Rates, Alerts))
        self._context_of = context_of
        self._fitted_rates = b""
        """The rates' state before any reading, from which a watched source starts."""
        self.judged = 0
        self.lights: dict[str, Light] = {}
        self.watched: dict[str, Chain] = {}
        self.clock = Clock(self.context.settings.idle_seconds)
        self.heard: dict[str, int] = {}
        """When each source with a normal of its own last sent a reading, by the fleet's clock."""
        self.alerts_made = 0
        """The most alerts of any source that is gone. A namesake numbers its own from there."""

    @property
    def normal(self) -> FleetNormal:
        return self.context.stages[FleetNormal.name]

    def learn(self, seed: Seed, again: bool = False) -> None:
        super().learn(seed, again)
        self._fitted_rates = storage.encode(self.context.stages[Rates.name].to_state())

    def relearn(self, seed: Seed) -> None:
        """Take this pool as the fleet's new normal. If that fails, nothing has changed."""
        compared = self.normal.compared()
        with self.undone_on_error():
            self.learn(seed, again=self.normal.sources > 0)
            if self.normal.compared() != compared:  # its classes are of other features
                self.learn(as_seed(seed.batch))

    def trust(self, name: str) -> Event:
        """Start a light source's warm-up again. Only a named fault now keeps it from ending."""
        self.lights[name].warmup = self.warmup()
        self.watch(name).context.stages[LastingTrouble.name].excused["rebaseline"] = {}
        return warmup.started(name, "rebaseline", self.context.settings.warmup)

    def _new_chain(self, name: str) -> Chain:
        chain = Chain(self._context_of(name), (LastingTrouble, Rates, Alerts))
        chain.context.stages[Classifying.name], chain.met_labels = self.classifier, self.met_labels
        return chain

    def watch(self, name: str) -> Chain:
        """A light source's own chain, which is made if it has none."""
        if name not in self.watched:
            self.watched[name] = chain = self._new_chain(name)
            rates = storage.decode(self._fitted_rates, "The shared model")
            chain.context.stages[Rates.name].restore(rates, Rates.version)
            chain.readings, chain.alerts.ledger.count = self.lights[name].readings, self.alerts_made
            self.lights[name].announced = True
        return self.watched[name]

    def unwatch(self, name: str) -> None:
        if (chain := self.watched.pop(name, None)) is not None:
            self.alerts_made = max(self.alerts_made, chain.alerts.ledger.count)

    def remove(self, name: str) -> Light:
        self.unwatch(name)
        return self.lights.pop(name)

    def add(self, name: str) -> Light:
        self.lights[name] = light = Light(None if self.context.settings.shared else self.warmup())
        return light

    @property
    def rows_a_reading(self) -> int:
        """A light source's long form is judged row by row, and gathered only for its warm-up."""
        schema = self.context.settings.schema
        return 1 if schema.long_form is None else max(1, len(schema.sensors))

    def warmup(self) -> Warmup:
        return Warmup(self.context.settings.warmup * self.rows_a_reading)

    def first_to_end(self, names: Iterable[str]) -> int | None:
        """The place, among the sources of the next light readings, at which a warm-up ends."""
        if self.context.settings.shared:
            return None
        left: dict[str, int] = {}
        whole = self.warmup().remaining
        for place, name in enumerate(names):
            if name not in left:
                light = self.lights.get(name)
                left[name] = light.warmup.remaining if light and light.warmup else whole
            left[name] -= 1
            if not left[name]:
                return place
        return None

    def process(self, results: Results, rows: np.ndarray, heard: np.ndarray) -> None:
        """Decide light sources' rows. No warm-up may end before the last of them."""
        for run, given in self.runs(results, rows):
            stretch = results.stretch(run, self.judged, given)
            for stage in self.stages[:2]:
                stage.process(stretch)
            stretch.batch = results.batch
            for piece in self.classifier.pieces(stretch):
                self._alert(results, piece, heard[np.searchsorted(rows, piece.rows)])

    def _alert(self, results: Results, whole: Stretch, heard: np.ndarray) -> None:
        """Hand judged readings to their sources' own chains, or else to the fleet's."""
        assert results.batch.sources is not None
        sources = results.batch.sources
        names = list(map(sources.values.__getitem__, sources.codes[whole.rows].tolist()))
        whole.alerting = np.zeros(len(whole), bool)
        strange = whole.flagged | (whole.excess > 1)
        for name, places in self._count(whole, names, strange, heard).items():
            chain = self if name is None else self.watched[name]
            part = whole.part(places)
            part.warming = self.normal.is_guess or self._is_excused(chain)
            chain.send(part, self.stages[2:] if name is None else chain.stages)
            whole.alerting[places] = part.alerting & (strange[places] | (name is not None))
            whole.labels[places], whole.status[places] = part.labels, part.status
        if not self.context.settings.shared:
            self._collect(results, whole, names)
        results.add(whole)

    def _is_excused(self, chain: Chain) -> bool:
        """After a false page, a source's warm-up goes on, and only a named fault stops it."""
        first = chain.stages[0]
        warming = not self.context.settings.shared
        return warming and isinstance(first, LastingTrouble) and bool(first.excused)

    def _count(
        self, whole: Stretch, names: list[str], strange: np.ndarray, heard: np.ndarray
    ) -> dict[str | None, list[int]]:
        """Bring the counters up to date. Gives each watched source's places, and None the rest."""
        lights, watched, count = self.lights, self.watched, self.context.settings.warmup
        places: dict[str | None, list[int]] = defaultdict(list)
        weights = np.where(strange, 1.0, -TUNING.forgiven)
        weights[named_faults(whole)] += TUNING.suspicious
        columns = names, weights.tolist(), whole.times.tolist(), heard.tolist()
        for place, (name, weight, time, stamp) in enumerate(zip(*columns, strict=True)):
            if (light := lights.get(name)) is None:
                light = self.add(name)
                if light.warmup is not None and len(lights) <= TUNING.most_announced:
                    whole.tell(place, warmup.started(name, "a new source", count))
                    light.announced = True
            # Its second strange reading is on the way to a page of its own, not to one for all.
            is_pending = False
            if weight > 0 or light.suspicion:
                is_pending = weight > 0 and 0.5 < light.suspicion <= TUNING.suspicious
                light.suspicion = min(max(light.suspicion + weight, 0.0), 2 * TUNING.suspicious)
                if light.suspicion > TUNING.suspicious and len(watched) < TUNING.most_watched:
                    self.watch(name)
            if name in watched:
                places[name].append(place)
            elif not is_pending:
                places[None].append(place)
            light.readings += 1
            light.time, light.heard, light.turn = time, stamp, self.judged + place
        self.judged += len(names)
        return places

    def _collect(self, results: Results, whole: Stretch, names: list[str]) -> None:
        normal = ~(whole.alerting | named_faults(whole))
        results.warming[whole.rows] = True
        if self.normal.is_guess:
            call_normal(whole, normal, self.context.settings)
        warmups: list[Any] = [self.lights[name].warmup for name in names]
        warmup.collect(warmups, whole, normal, self.context.settings)

    def take_sources(self, other: "SharedModel") -> None:
        """Copy the light sources of another monitor of the same service."""
        state = storage.decode(storage.encode(other.to_state()), "The shared model")
        self._restore_sources(state)
        self.heard |= other.heard
        self.alerts_made = max(self.alerts_made, other.alerts_made)

    def widen(self) -> None:
        super().widen()
        for chain in self.watched.values():
            chain.widen()
        for light in self.lights.values():
            if light.warmup is not None:
                light.warmup.widen(len(self.context.settings.sensors))

    def light_status(self, name: str) -> SourceStatus:
        light, chain = self.lights[name], self.watched.get(name)
        fields: dict[str, Any] = {"readings": light.readings, "last_seen": times.iso(light.time)}
        fields |= {"light": True, "warming": light.warmup is not None}
        return SourceStatus(name=name, **fields) if chain is None else chain.status(**fields)

    def to_state(self) -> Document:
        return super().to_state() | {
            "fitted_rates": self._fitted_rates,
            "judged": self.judged,
            "lights": {
                name: [
                    light.warmup and light.warmup.to_state(),
                    *msgspec.structs.astuple(light)[1:],
                ]
                for name, light in self.lights.items()
            },
            "watched": {name: chain.to_state() for name, chain in self.watched.items()},
            "clock": self.clock.state,
            "heard": self.heard,
            "alerts_made": self.alerts_made,
        }

    def restore(self, state: Document) -> None:
        super().restore(state)
        self._fitted_rates, self.judged = bytes(state["fitted_rates"]), int(state["judged"])
        self.heard = msgspec.convert(state["heard"], dict[str, int])
        self.alerts_made = int(state["alerts_made"])
        saved.fill(self.clock.state, state["clock"])
        self.lights, self.watched = {}, {}
        self._restore_sources(state)

    def _restore_sources(self, state: Document) -> None:
        settings = self.context.settings
        self.lights |= {
            name: Light(collected and Warmup.from_state(collected, settings), *counters)
            for name, (collected, *counters) in state["lights"].items()
        }
        for name, stored in state["watched"].items():
            self.watched[name] = self._new_chain(name)
            self.watched[name].restore(stored)
