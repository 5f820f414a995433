"""How each field of a reading is read. It is made at the bootstrap and saved with the model."""

import functools

import msgspec

from stream_skel.readings.names import folded
from stream_skel.readings.numbers import NumberFormat, markers
from stream_skel.readings.spelling import Label
from stream_skel.readings.times import TimeFormat


class LongForm(msgspec.Struct, frozen=True):
    """Each row holds one sensor's value, and names that sensor."""

    tags: tuple[str, ...]
    """The fields that name the sensor. Their values are joined as those of a compound key are."""
    value: str
    span: int | None = None
    """Rows that are this many microseconds apart belong to different readings."""


class FileOptions(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the user said of a file's layout. What is unset is worked out from its first rows."""

    separator: str | None = None
    """A space stands for any run of spaces and tabs."""
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None
    """0 means that the file has no header."""
    names: tuple[str, ...] = ()


class Schema(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, dict=True):
    """Which fields are the features, the time and the source, and how each is written."""

    sensors: tuple[str, ...]
    """The numeric features."""
    categories: tuple[str, ...] = ()
    """The text features."""
    subjects: tuple[str, ...] = ()
    """In a stream of events, the text fields with too many values to be features, such as the
    address that was called. They count only towards a source's behaviour."""
    time: str | None = None
    time_of_day: str | None = None
    """A second field, where `time` holds only the date."""
    time_format: TimeFormat = TimeFormat()
    by: tuple[str, ...] = ()
    """The fields that together name a reading's source."""
    label: str | None = None
    own_labels: tuple[Label, ...] = ()
    """Classes that Python named otherwise than `spelling.label` would, such as the text "1"."""
    missing: tuple[str, ...] = ()
    """The user's markers of a missing value."""
    error_codes: dict[str, float] = {}
    """By sensor, the number that its logger writes when it cannot be read."""
    unproven: tuple[str, ...] = ()
    """The sensors that were empty in the seed. They may be fields for text, so text is no fault."""
    units: dict[str, str] = {}
    """By sensor, the unit that the seed gave in its cells, its row of units or its name."""
    decimals: dict[str, str] = {}
    """Each sensor's decimal mark, if the seed wrote any with a comma."""
    grouped: tuple[str, ...] = ()
    """The sensors in which the other mark groups thousands."""
    long_form: LongForm | None = None
    batch: str | None = None
    """The field in which a message holds an array of readings."""
    file: FileOptions = FileOptions()
    left_out: dict[str, str] = {}
    """The seed's other fields, each with the reason why it is no feature."""

    def with_label(self, label: str | None) -> "Schema":
        if label == self.label:
            return self
        if label not in self._with_labels:  # a new one would work out its properties anew
            self._with_labels[label] = msgspec.structs.replace(self, label=label)
        return self._with_labels[label]

    @functools.cached_property
    def _with_labels(self) -> dict[str | None, "Schema"]:
        return {}

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether each field stands alone, and no number or word has a meaning of its own."""
        is_flat = not (self.long_form or self.batch or self.time_of_day or len(self.by) > 1)
        return is_flat and not (self.missing or self.error_codes or self.own_labels)

    @property
    def features(self) -> tuple[str, ...]:
        return self.sensors + self.categories

    @functools.cached_property
    def numeric_fields(self) -> tuple[str, ...]:
        """The fields that hold the sensors' values."""
        return (self.long_form.value,) if self.long_form else self.sensors

    @functools.cached_property
    def feature_fields(self) -> tuple[str, ...]:
        """The fields that hold the features' values."""
        return self.numeric_fields if self.long_form else self.features

    @functools.cached_property
    def other_fields(self) -> tuple[str, ...]:
        """Every other field that is read."""
        words = self.long_form.tags if self.long_form else self.categories
        named = (*words, *self.subjects, self.time, self.time_of_day, *self.by, self.label)
        return tuple(dict.fromkeys(name for name in named if name is not None))

    @functools.cached_property
    def slots(self) -> dict[str, int]:
        """Each feature's place, by its name and by that name `folded`."""
        places = {name: place for place, name in enumerate(self.features)}
        return {folded(name): place for name, place in places.items()} | places

    @functools.cached_property
    def markers(self) -> frozenset[str | float]:
        """`missing`, as text and as numbers."""
        return markers(self.missing, self.file.decimal)

    @functools.cached_property
    def number_formats(self) -> dict[str, NumberFormat]:
        """How each sensor's numbers are written when they come as text."""
        given = self.file.decimal
        return {
            name: NumberFormat(
                self.markers,
                self.decimals.get(name, given or "."),
                name in self.grouped or given is not None,
                self.units.get(name),
            )
            for name in (*self.sensors, *self.numeric_fields)
        }
