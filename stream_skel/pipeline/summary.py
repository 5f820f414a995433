"""What a bootstrap made of its seed, in sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from stream_skel.errors import MOST_LISTED, some_of
from stream_skel.pipeline.behaviour.model import Behaviour
from stream_skel.pipeline.chain import Chain
from stream_skel.pipeline.sensitivity import Sensitivity
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.shared.model import SharedModel
from stream_skel.pipeline.stage import Seed

_TRIED = 400  # the sensors whose steps are tried, times all sensors: about a second's work


def _first_few(title: str, texts: list[str]) -> list[tuple[str, str]]:
    rest = [f"and {len(texts) - MOST_LISTED:,} more"] * (len(texts) > MOST_LISTED)
    return [(title, text) for text in texts[:MOST_LISTED] + rest]


class Summary:
    """Print it, or go through its `lines`."""

    def __init__(self, settings: Settings, readings: int, refused: int, left_out: int) -> None:
        self._settings, self._refused, self._left_out = settings, refused, left_out
        self.readings = readings
        """The seed's usable readings."""
        self.light: list[str] = []
        """The sources that the shared model judges."""
        self.kept_out: dict[str, str] = {}
        """The sources and classes that were not learnt, being unlike the rest, and how."""
        self.habits: dict[str, str] = {}
        """Those whose behaviour is unlike the rest's, and was learnt as normal for them alone."""
        self.may_be_of_events = False
        self.behaviour: Behaviour | None = None
        self.has_working_day = True
        self._treatments: dict[str, Counter[str]] = defaultdict(Counter)
        self._notes: dict[str, dict[str, list[str | None]]] = defaultdict(lambda: defaultdict(list))
        self._classes: Counter[str] = Counter()
        self._false_alarms: dict[str | None, float] = {}
        self._fleet_normal = ""
        self.sensitivity: Sensitivity | None = None
        """Of the first source that has a normal of its own."""

    def add(self, chain: Chain, seed: Seed) -> None:
        """The shared model comes last. Its classes are shown only if no source has its own."""
        if isinstance(chain, SharedModel):
            self._fleet_normal = chain.agreement.explain()
            if self._false_alarms:
                return
        elif self.sensitivity is None:
            self.sensitivity = Sensitivity(chain, seed.batch)
        for name in self._settings.schema.features:
            plain = (
                "text, judged by its words"
                if name in self._settings.categories
                else "judged by its level"
            )
            self._treatments[name]["; ".join(seed.treatments.get(name) or [plain])] += 1
        for title, text in seed.notes:
            self._notes[title][text].append(chain.name)
        self._classes.update(
            {f"{c.name}{' [alerts]' * c.alert}": c.size for c in chain.model.classes}
        )
        self._false_alarms[chain.name] = chain.model.expected_false_alarms

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Each is a title and a text."""
        return [
            *self._columns(),
            *self._rows(),
            *self._sources(),
            *self._steps(),
            *self._warnings(),
        ]

    def __str__(self) -> str:
        return "\n".join(f"{title:<13} {text}" for title, text in self.lines)

    __repr__ = __str__

    def _treatment(self, feature: str) -> str:
        kinds = self._treatments[feature].most_common()
        if len(kinds) == 1:
            return kinds[0][0]
        return ", or ".join(f"{text} (in {count:,} of the sources)" for text, count in kinds[:3])

    def _columns(self) -> Iterator[tuple[str, str]]:
        schema, alike = self._settings.schema, defaultdict(list)
        yield "Features", ", ".join(schema.features)
        for feature in schema.features:
            alike[self._treatment(feature)].append(feature)
        for place, (text, features) in enumerate(alike.items()):
            yield "" if place else "Treated as", f"{', '.join(features)}: {text}"
        if schema.time is not None:
            yield "Time", " and ".join(filter(None, [schema.time, schema.time_of_day]))
        if schema.long_form is not None:
            tags = " and ".join(schema.long_form.tags)
            yield "Long form", f"{tags} names the sensor, and {schema.long_form.value} is its value"
        for name, code in schema.error_codes.items():
            yield "Error code", f"{name}: {code:g} stands for no reading"
        for name, reason in schema.left_out.items():
            if name not in schema.subjects:
                yield "Left out", f"{name}: {reason}"

    def _rows(self) -> Iterator[tuple[str, str]]:
        if self._refused:
            yield "Refused", f"{self._refused:,} rows that could not be read"
        if self._left_out:
            yield "Periods", f"{self._left_out:,} rows left out by their times"

    def _sources(self) -> Iterator[tuple[str, str]]:
        settings, own = self._settings, [name for name in self._false_alarms if name != "*"]
        if settings.schema.by:
            names = "all on one shared model" if settings.shared else some_of(own)
            names = names or "none has a normal of its own yet"
            yield "Sources", f"by {', '.join(settings.schema.by)}: {names}"
            if self.light and not settings.shared:
                yield "Warming up", f"{some_of(self.light)}: judged by the fleet's normal meanwhile"
            yield "New sources", self._fleet_normal
        if settings.behaviour:
            yield from self._behaviour()
        elif self.may_be_of_events or (settings.shared and settings.categories):
            yield "Behaviour", "not judged, as for samples. If rows are events, give `behaviour`."
        yield "Classes", some_of(f"{name} ({size:,})" for name, size in self._classes.most_common())
        share = float(np.mean(list(self._false_alarms.values())))
        yield (
            "False alarms",
            f"expect at most about {share:.1%} of normal readings to be called unknown",
        )

    def _behaviour(self) -> Iterator[tuple[str, str]]:
        text = "not judged, since that needs a seed of an hour, and better of days"
        if self.behaviour is not None:
            measures, own = self.behaviour.measures, len(self.behaviour.chains)
            periods = " and ".join(dict.fromkeys(measure.period for measure in measures.all))
            text = f"each source's events over {periods}"
            text += f", with the values of {some_of(measures.fields)}" if measures.fields else ""
            text += f"; {own:,} have a past of their own"
        yield "Behaviour", text
        if self.behaviour is not None and not self.has_working_day:
            yield "Days off", "the seed has no working day, so only gross attacks page. Add one."
        for title, sources in [("Kept out", self.kept_out), ("Own habit", self.habits)]:
            yield from _first_few(title, [f"{name}: {why}" for name, why in sources.items()])
        if self.kept_out:
            yield (
                "",
                "These are unlike the rest. To learn a source all the same, name it in `trust`.",
            )

    def _steps(self) -> Iterator[tuple[str, str]]:
        sensors, trial = self._settings.sensors, self.sensitivity
        shown = min(MOST_LISTED, _TRIED // max(len(sensors), 1))
        if trial is not None and sensors and shown:
            first = next(iter(self._false_alarms))
            where = "" if first is None else f" of {first}"
            yield (
                "Pages for",
                f"a step of this size in one sensor{where}, within {trial.readings:,} readings:",
            )
            yield from (("Step", f"{name}: {trial.in_words(name)}") for name in sensors[:shown])
            if len(sensors) > shown:
                yield (
                    "Step",
                    f"and {len(sensors) - shown:,} more, which `stream-skel backtest` gives",
                )

    def _warnings(self) -> Iterator[tuple[str, str]]:
        if self._settings.lasting_seconds and self._settings.schema.time is None:
            yield "No times", "`lasting` is a duration, and a reading with no time counts a quarter"
        for title, notes in self._notes.items():
            texts = [
                text if of == [None] else f"{some_of(of)}: {text}" for text, of in notes.items()
            ]
            yield from _first_few(title, texts)
