"""What a stage of a source's chain is, and what travels down the chain.

The chain is health, normal, classifier, rates, trends, alerts. A stage reads what those before it
have written on a `Stretch`, and writes its own fields. It gives the same results however the
stream is cut into stretches.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import msgspec
import numpy as np

from stream_skel.model.records import Change, Label
from stream_skel.pipeline.alerts.records import Account, Blame
from stream_skel.pipeline.records import Event
from stream_skel.pipeline.settings import Settings
from stream_skel.storage import Document

if TYPE_CHECKING:
    from stream_skel.readings import Batch

TROUBLES = (None, "level", "relation", "noise", "drift", "sensor", "duration", "clock")
"""What can be wrong with a sensor. `Stretch.trouble` holds indexes into this."""
FIGURES = (None, "noise", "length", "offset")
"""What is out, where it is not the reading itself. `Stretch.figures` holds indexes into this."""


class Surge(NamedTuple):
    """Strange readings start, or stop, coming far more often than usual."""

    row: int
    key: int
    """Names one surge of the source from its start to its end, whatever its class is called."""
    on: bool
    """A further start with the same key only brings the other fields up to date."""
    label: Label | None
    """Their commonest class or proposal so far, or None for unknown readings."""
    blame: dict[str, float]
    """Each feature's share of their strangeness, largest first."""
    start: int
    """The source's reading count where the evidence began."""
    words: dict[str, str]
    """The value that most of them have, of each blamed text feature that has such a value."""
    values: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    """Each blamed sensor's actual and expected values, in a typical reading that blames it."""
    sender: str | None = None
    """In the chain that many sources share, the one that sent most of them."""


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    """What an operator said of an alert. Every stage of its source is told."""

    alert: str
    kind: Literal["normal", "fault", "close"]
    name: Label | None = None
    """The fault's name."""
    start: int
    stop: int
    """The alert covered the readings from `start` up to `stop`, in the source's reading count."""
    open: bool = False
    """Whether the alert was open when it was answered."""
    sensors: tuple[str, ...] = ()
    """The blamed sensors, worst first."""
    surges: tuple[int, ...] = ()
    """The keys of the surges behind the alert."""
    when: str | None = None
    who: str | None = None
    id: str = ""
    """Its id in the fleet's list of answers."""
    stands: bool = True
    """False once it is taken back or replaced."""
    by_class: bool = False
    """Whether it follows from an answer about the alert's class. It then replaces no other."""

    @property
    def is_verdict(self) -> bool:
        return self.kind != "close" and not self.by_class


class Stretch:
    """One source's n consecutive readings of d sensors. It is never empty.

    Arrays of readings are C-contiguous and writable, so kernels take them as they are. A stage
    makes new arrays and leaves those that it was given unchanged.
    """

    # Written by health.
    values: np.ndarray
    """(n, d) the readings as judged; NaN where absent, garbled, frozen or an error code."""
    intervals: np.ndarray
    """(n,) the time since the reading before, in the seed's usual intervals; 1 if unknown."""
    failing: np.ndarray
    """(n, d) true where a sensor keeps sending a known error code."""
    features: np.ndarray
    """(n, d) what the classifier gets."""
    mixed: bool = False
    """Whether the readings are of many sources, so that none says anything of the next."""

    # Written by the normal.
    actual: np.ndarray
    expected: np.ndarray
    band: np.ndarray
    """(n, d) each, in the sensors' own units. Normal is `expected` give or take `band`."""
    departure: np.ndarray
    """(n, d) signed and smoothed, in units of the source's limit: past 1 either way is out."""
    trouble: np.ndarray
    """(n, d) int8 indexes into `TROUBLES`. It stays on until the sensor is seen to be normal.

    It is negative while a later trouble goes on beside an older one that waits."""
    figures: np.ndarray | None = None
    """(n, d, 3) where a sensor is out: an index into `FIGURES`, that figure, and its usual size."""
    novelty: np.ndarray
    """(n,) how far out the worst sensor is, where 1 is its limit. The classifier raises it for a
    reading with strange words."""
    explained: np.ndarray | None = None
    """(n,) where the normal explains every sensor; None if it leaves that to the classifier."""
    sudden: np.ndarray
    """(n,) where a reading is strange and the one before was not. It is written with `explained`.
    The classifier adds those with strange words."""
    related: np.ndarray | None = None
    """(d,) nonzero for the sensors that others explain."""
    spread: np.ndarray
    """(d,) each sensor's usual noise."""

    # Written by the classifier.
    labels: np.ndarray
    """(n,) objects: a class's name, or None."""
    status: np.ndarray
    """(n,) int8 indexes into `STATUSES`."""
    flagged: np.ndarray
    """(n,) true for an unknown reading, a proposal's, or one of a class that alerts."""
    faulty: np.ndarray
    """(n,) the flagged readings, and those to which an alert has given its fault's name."""
    classifier: Any
    """The stage that wrote these, which knows the ids of the faults."""
    blame: np.ndarray
    """Each sensor's share of a flagged reading's strangeness, and then each text feature's."""
    words: Sequence[tuple[str | None, ...]] = ()
    """Each reading's value of each text feature; empty if there are none."""
    changes: Sequence[Change] = ()
    """Of the classes, by row."""

    has_behaviour = False
    """Whether each source's behaviour is judged too, so that one's burst is told of there."""

    # Written by rates.
    surges: Sequence[Surge] = ()
    """In the order of their rows."""

    # Written by behaviour.
    recount: Callable[[int, list[Blame], Account | None], Account] | None = None
    """Says what the source has done, given a row, an alert's blames, and what it said before."""
    told_of: np.ndarray | None = None
    """(n,) the events of which another alert tells already. None opens at one of them."""

    # Written by alerts.
    alerting: np.ndarray
    """(n,) whether the source has an open alert."""

    def __init__(
        self,
        batch: "Batch",
        rows: np.ndarray,
        numbers: np.ndarray,
        first: int,
        given: list[Label | None] | None,
        told: list[tuple[int, Event]],
    ) -> None:
        self.batch, self.rows = batch, rows
        """Row i is row `rows[i]` of `batch`, which holds other sources' readings too."""
        self.numbers = numbers
        """(n, d) float64 as they were sent; NaN where absent or garbled."""
        self.times = batch.times[rows]
        """(n,) int64 microseconds as sent: they may be `NO_TIME`, repeat or go backwards."""
        self.first = first
        """The source's reading count at row 0. A seed's readings are not counted."""
        self.given = given
        """The labels that came with the readings, or None if none did."""
        self.warming = False
        """Whether these readings may become the source's normal. Only a named fault pages then."""
        self.seconds: np.ndarray | None = None
        """(n,) how long each reading lasts, if `Settings.lasting_seconds` is set and the readings
        have times. Late, repeated and absurd times count for nothing, and a gap for little."""
        self.told = told

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def categories(self) -> list[tuple[np.ndarray, Sequence[Any]]]:
        """For each text feature, (n,) codes and the batch's words that they index."""
        columns = self.batch.categories.values()
        return [(column.codes[self.rows], column.values) for column in columns]

    def part(self, places: Any) -> Self:
        """The readings at some rising places, with all that the stages have written about each."""
        part = copy.copy(self)
        moved = ((change, np.searchsorted(places, change.row)) for change in self.changes)
        part.changes = [c._replace(row=int(row)) for c, row in moved if c.row in places]
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and name not in ("spread", "related"):
                setattr(part, name, value[places])
        part.given = self.given and [self.given[place] for place in places]
        part.words = self.words and [self.words[place] for place in places]
        return part

    def at(self, row: int) -> dict[str, int]:
        """Where a reading stands in its stream."""
        return self.batch.at(self.rows[row])

    def tell(self, row: int, event: Event) -> None:
        """Publish an event that a reading caused. `at`, `time` and `carried` are filled in."""
        self.told.append((int(self.rows[row]), event))


class Seed(Stretch):
    """The readings from which a source learns what is normal, in the order they came."""

    distrusted: np.ndarray
    """(n,) starts false. A stage sets it for rows that nothing should be learnt from."""
    unbounded: np.ndarray
    """(d,) written by health: the sensors whose level may go anywhere, such as a weather vane."""
    room: dict[str, tuple[float, float]]
    """Of a mixed seed: the range that a new source may need, where the sources' levels differ."""
    unrelated: bool = False
    """Whether its sensors are sums over windows, which a fault raises together. Each is then
    expected from the inputs alone, by one skeleton, or they would excuse each other."""
    progress: Callable[[float], None]
    """Takes the share done, from the slowest stage."""
    notes: list[tuple[str, str]]
    """Warnings for the bootstrap's summary, as a title of a word or two and a sentence."""
    treatments: dict[str, list[str]]
    """For each feature, the stages' phrases on how it is treated, such as "a meter"."""


@dataclass
class Context:
    """What a stage knows of its source. Look other stages up when they are needed: keep none."""

    name: str | None
    """None where the model has no `by`."""
    settings: Settings
    prefix: str = ""
    """Starts every id that the source makes, so that a service's ids do not clash."""
    library: Any = None
    """The fleet's library of faults."""
    incidents: Any = None
    """The fleet's latest incidents."""
    parity: int | None = None
    """Where a source has two chains, one gives its alerts odd numbers and the other even ones. One
    counter would number them by how the stream was cut, since each chain takes a batch in turn."""
    stages: dict[str, Any] = field(default_factory=dict)
    """The source's stages by name, in the chain's order."""

    @property
    def owns_classifier(self) -> bool:
        """False for a chain that borrows the shared model's."""
        return self.stages["classifier"].context is self


class Stage:
    """One step of one source's chain.

    A seed goes down the chain twice: every stage's `prepare`, and then every stage's `fit`. So a
    stage can prepare what the classifier learns from, and then fit itself to what that learnt.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raised when `to_state` changes; `restore` is told which version it gets."""

    def __init__(self, context: Context) -> None:
        """A stage that has learnt nothing, ready for a seed or `restore`."""
        self.context = context

    def prepare(self, seed: Seed) -> None:
        """The first pass: learn what needs no later stage, and write what later stages read."""

    def fit(self, seed: Seed) -> None:
        """The second pass."""

    def rebaseline(self, seed: Seed) -> None:
        """The first pass of a later seed, which `fit` follows. Named faults stay, and a sensor
        that is absent from the seed keeps its normal. If this raises, the source is put back."""
        self.prepare(seed)

    def process(self, stretch: Stretch) -> None:
        raise NotImplementedError

    def is_calm(self) -> bool:
        """Whether readings may reach it late, in a backlog. It must then tell nothing of a reading
        that is not flagged, has no sensor in trouble and is within the hard limits."""
        return False

    def widen(self) -> None:
        """`context.settings` has gained sensors, at the end. They have no normal yet."""

    def inherit(self, old: Self) -> None:
        """Keep what operators taught this stage of the same source in an earlier model."""

    def answer(self, answer: Answer) -> None:
        """Act on an operator's answer: a new one, or one that stands again."""

    def take_back(self, answer: Answer) -> None:
        """Undo `answer`."""

    def describe(self) -> Iterator[tuple[str, Any]]:
        """Fields of `SourceStatus` that this stage knows. It must be cheap."""
        return iter(())

    def to_state(self) -> Document:
        """Plain values and arrays, from which `restore` goes on with identical results."""
        raise NotImplementedError

    def restore(self, state: Document, version: int) -> None:
        """Raises ValueError, LookupError or TypeError for a state that does not add up."""
        raise NotImplementedError
