"""The shared model's state: its own chain, the light sources, and the watched ones' chains."""

from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np

from stream_skel import storage
from stream_skel.pipeline import warmup
from stream_skel.pipeline.alerts.stage import Alerts
from stream_skel.pipeline.behaviour import learning, unlike
from stream_skel.pipeline.behaviour.conduct import Conduct
from stream_skel.pipeline.behaviour.measures import Measures
from stream_skel.pipeline.behaviour.model import Behaviour
from stream_skel.pipeline.behaviour.seeding import measures_for
from stream_skel.pipeline.behaviour.tuning import INACTIVE
from stream_skel.pipeline.chain import Chain, as_seed
from stream_skel.pipeline.classifying import Classifying
from stream_skel.pipeline.normal.stage import Normal
from stream_skel.pipeline.rates import Rates
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.roll.clock import Clock
from stream_skel.pipeline.roll.timers import Timers
from stream_skel.pipeline.shared import migration
from stream_skel.pipeline.shared.agreement import Agreement
from stream_skel.pipeline.shared.light import Light
from stream_skel.pipeline.stage import Context, Seed
from stream_skel.pipeline.status import SourceStatus
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import Batch, times
from stream_skel.storage import Document

SHARED = "*"
"""The shared model's name among the sources."""


class SharedModel(Chain):
    def __init__(self, context_of: Callable[[str], Context]) -> None:
        super().__init__(context_of(SHARED), (Agreement, Normal, Classifying, Rates, Alerts))
        self._context_of = context_of
        self._fitted_rates = b""
        """The rates' state before any reading, from which a watched source starts."""
        self.judged = 0
        self.lights: dict[str, Light] = {}
        self.watched: dict[str, Chain] = {}
        self.conducts: dict[str, Conduct] = {}
        """The chains of sources' behaviour."""
        self.behaviour: Behaviour | None = None
        """None unless readings are events, and the seed was long enough for a window of them."""
        settings = self.context.settings
        self.clock = Clock(settings.idle_seconds, INACTIVE if settings.behaviour else np.inf)
        self.heard: dict[str, int] = {}
        """When each source with a normal of its own last sent a reading, by the fleet's clock."""
        self.timers = Timers()
        self.alerts_made = 0
        """The most alerts of any source that is gone. A namesake numbers its own from there."""

    @property
    def agreement(self) -> Agreement:
        return self.context.stages[Agreement.name]

    def learn(self, seed: Seed, again: bool = False) -> None:
        super().learn(seed, again)
        self._fitted_rates = storage.encode(self.context.stages[Rates.name].to_state())

    def relearn(self, pool: Batch) -> dict[str, str]:
        """Take this pool as the fleet's new normal, and give what was kept out of it.

        If that fails, nothing has changed.
        """
        with self.undone_on_error():
            pool, kept_out, _ = self.learn_behaviour(pool)
            self.learn(as_seed(pool), again=self.agreement.sources > 0)
        for chain in self.watched.values():
            chain.normal.start_as(self.normal)
        return kept_out

    def learn_behaviour(self, seed: Batch) -> tuple[Batch, dict[str, str], dict[str, str]]:
        """Gives a seed of events without what is unlike the rest; whose that was, and how; and
        the sources that stay, unlike by habit. Any other seed stays as it is."""
        if not self.context.settings.behaviour:
            return seed, {}, {}
        seed, kept_out = unlike.cleaned(seed, self.context)
        measures = measures_for(seed, self.context.settings)
        least = len(self.behaviour.measures.windows) if self.behaviour else 1
        if len(measures.windows) < least:
            return seed, kept_out, {}
        self.behaviour = self.behaviour or Behaviour(self, measures)
        seed, spells, habits = learning.learn(self.behaviour, seed)
        return seed, kept_out | spells, habits

    def chains(self) -> list[Chain]:
        """Its own and its sources'."""
        return [self, *self.watched.values(), *self.conducts.values()]

    def users(self) -> list[Chain]:
        return self.chains()

    def chains_of(self, name: Any) -> list[Chain]:
        """That of a light source's readings and that of its behaviour, as far as it has them."""
        found = self if name == SHARED else None, self.watched.get(name), self.conducts.get(name)
        return [chain for chain in found if chain is not None]

    def trust(self, name: str) -> Event:
        """Start a light source's warm-up again. Only a named fault now keeps it from ending."""
        self.lights[name].warmup, self.lights[name].trusted = self.new_warmup(), True
        return warmup.started(name, "rebaseline", self.context.settings.warmup)

    def _new_chain(self, name: str) -> Chain:
        chain = Chain(self._context_of(name), (Normal, Rates, Alerts))
        chain.context.stages[Classifying.name], chain.met_labels = self.classifier, self.met_labels
        return chain

    def watch(self, name: str) -> Chain:
        """A light source's own chain, which is made if it has none."""
        if name not in self.watched:
            self.watched[name] = chain = self._new_chain(name)
            chain.normal.start_as(self.normal)
            rates = storage.decode(self._fitted_rates, "The shared model")
            chain.context.stages[Rates.name].restore(rates, Rates.version)
            chain.readings, chain.alerts.ledger.count = self.lights[name].readings, self.alerts_made
            self.lights[name].announced = True
        return self.watched[name]

    def forget(self, chain: Chain) -> None:
        """Drop a source's chain, but never reuse its alerts' numbers."""
        (self.conducts if isinstance(chain, Conduct) else self.watched).pop(str(chain.name))
        self.alerts_made = max(self.alerts_made, chain.alerts.ledger.count)

    def remove(self, name: str) -> Light:
        for chain in {*self.chains_of(name)} - {self}:
            self.forget(chain)
        return self.lights.pop(name)

    def add(self, name: str) -> Light:
        self.lights[name] = light = Light(
            None if self.context.settings.shared else self.new_warmup()
        )
        return light

    @property
    def rows_a_reading(self) -> int:
        """A light source's long form is judged row by row, and gathered only for its warm-up."""
        schema = self.context.settings.schema
        return 1 if schema.long_form is None else max(1, len(schema.sensors))

    def new_warmup(self) -> Warmup:
        return Warmup(self.context.settings.warmup * self.rows_a_reading)

    def take_sources(self, other: "SharedModel") -> None:
        """Copy the light sources of another monitor of the same service."""
        state = storage.decode(storage.encode(other.to_state()), "The shared model")
        self._restore_sources(state)
        if self.behaviour is not None and state["behaviour"]:
            self.behaviour.take_sources(state["behaviour"])
        self.heard |= other.heard
        self.alerts_made = max(self.alerts_made, other.alerts_made)

    def widen(self) -> None:
        super().widen()
        for chain in self.watched.values():
            chain.widen()
        for light in self.lights.values():
            if light.warmup is not None:
                light.warmup.widen(len(self.context.settings.sensors))

    def _open_alerts(self, name: str) -> dict[str, Any]:
        described = (dict(each.alerts.describe())["alerts"] for each in self.chains_of(name))
        return {id: label for some in described for id, label in some.items()}

    def status(self, **fields: Any) -> SourceStatus:
        return super().status(readings=self.judged, alerts=self._open_alerts(SHARED), **fields)

    def light_status(self, name: str) -> SourceStatus:
        light, chain = self.lights[name], self.watched.get(name)
        fields: dict[str, Any] = {"readings": light.readings, "last_seen": times.iso(light.time)}
        fields |= {"light": True, "warming": light.warmup is not None}
        fields["alerts"] = self._open_alerts(name)
        return SourceStatus(name=name, **fields) if chain is None else chain.status(**fields)

    def to_state(self) -> Document:
        own = super().to_state()
        watched = {name: chain.to_state() for name, chain in self.watched.items()}
        for state in watched.values():
            for block, original in zip(_blocks(state), _blocks(own), strict=False):
                _leave_out_alike(block, original)
        return own | {
            "fitted_rates": self._fitted_rates,
            "judged": self.judged,
            "lights": self.lights,
            "watched": watched,
            "clock": self.clock.state,
            "heard": self.heard,
            "timers": self.timers.to_state(),
            "alerts_made": self.alerts_made,
            "behaviour": self.behaviour and self.behaviour.to_state(),
        }

    def restore(self, state: Document) -> None:
        state = migration.current(state, self.context.settings)
        super().restore(state)
        self._fitted_rates, self.judged = bytes(state["fitted_rates"]), int(state["judged"])
        self.heard = msgspec.convert(state["heard"], dict[str, int])
        self.alerts_made = int(state["alerts_made"])
        self.clock.restore(state["clock"])
        if "timers" in state:
            self.timers.restore(state["timers"])
        self.lights, self.watched, self.conducts, self.behaviour = {}, {}, {}, None
        self._restore_sources(state)
        if stored := state.get("behaviour"):
            self.behaviour = Behaviour(self, msgspec.convert(stored["measures"], Measures))
            self.behaviour.restore(stored)

    def _restore_sources(self, state: Document) -> None:
        settings = self.context.settings
        for name, stored in state["lights"].items():
            self.lights[name] = Light.from_state(stored, settings)
        for name, stored in state["watched"].items():
            for block, original in zip(_blocks(stored), _blocks(state), strict=False):
                block |= original | block
            self.watched[name] = chain = self._new_chain(name)
            chain.restore(stored)
            for copy, shapes in zip(chain.normal.blocks, self.normal.blocks, strict=False):
                copy.share_shapes(shapes)


def _blocks(chain: Document) -> list[Document]:
    blocks: list[Document] = chain["stages"][Normal.name]["state"]["blocks"]
    return blocks


def _leave_out_alike(copy: Document, original: Document) -> None:
    """Most of a watched source's normal is the fleet's, which is saved once."""
    for name, array in original.items():
        if isinstance(array, np.ndarray) and np.array_equal(array, copy[name]):
            del copy[name]
