"""Feeds readings to the compiled learner, and does what it stops to ask for."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from stream_skel.model import inputs, seeding
from stream_skel.model.insight import describe
from stream_skel.model.labels import label_of
from stream_skel.model.records import Change, Decisions, Feature, Label
from stream_skel.model.register import Register
from stream_skel.model.settings import Settings
from stream_skel.model.text_columns import axes_among, is_derived
from stream_skel.policy import late_features, learner, queries
from stream_skel.policy.correction import start_afresh
from stream_skel.policy.rounds import Round
from stream_skel.policy.sampling import Progress, silently
from stream_skel.policy.tuning import TUNING
from stream_skel.skeleton.bank import BINS, LASTING, NONE, RECENT, Bank
from stream_skel.skeleton.coordinates import raw_units
from stream_skel.skeleton.layout import skeleton_bytes
from stream_skel.skeleton.shapes import widen
from stream_skel.skeleton.slots import make_room

WARM_UP = TUNING.warm_up
_BYTES_OF_SKELETONS = 1 << 30


def _sort_key(feature: Feature) -> tuple[str, int, str]:
    name = inputs.plain(feature)
    return type(name).__name__, name if isinstance(name, int) else 0, str(name)


_NO_FLAGS = np.zeros(0, bool)


class Engine:
    """One model's state. With a `warm_up` it starts cold; without, it awaits its `bootstrap`."""

    def __init__(
        self,
        settings: Settings,
        features: Sequence[Feature] = (),
        slots: int = 2,
        classes: int = 16,
        warm_up: int = WARM_UP,
    ) -> None:
        self.settings = settings
        kept = settings.cr_capacity + LASTING + RECENT
        self.bank = bank = Bank(d=len(features), K=slots, C=classes, S=warm_up, R=kept)
        self.register = Register(bank, max_classes=settings.max_classes)
        self.cold = warm_up > 0
        """Whether a key never seen before becomes a feature."""
        self.expected_false_alarms = settings.false_alarm_rate
        self.held_out = np.empty(0, np.float32)
        """The held-out novelty of each row of the last seed batch, or 0. It is not saved."""
        self.late: late_features.LateValues = {}
        self.rounds = 0
        self.round_seconds = 0.0
        head = bank.head
        head["rotation"], head["period"] = settings.disturbance == "rotation", settings.cr_period
        head["false_alarm_rate"], head["cr_capacity"] = (
            settings.false_alarm_rate,
            settings.cr_capacity,
        )
        head["used"], head["next_seeding"], head["patience"] = 1, TUNING.first_look, TUNING.fewest
        head["stretch"], head["persistence"] = 1.0, 0.5
        start_afresh(bank)
        head["threshold"] = head["doubt"] = bank.classes["threshold"] = np.inf
        self.set_features(features)

    def set_features(self, features: Sequence[Feature]) -> None:
        self.features = tuple(features)
        self.reading_keys: tuple[Feature, ...] = ()
        """The features as `gather` wants them; `plain` takes them from the first reading."""
        flags = np.array(list(map(is_derived, features)))
        self._is_text = flags if flags.any() else _NO_FLAGS
        affordable = _BYTES_OF_SKELETONS // skeleton_bytes(len(features))
        head = self.bank.head  # a cold start that widens keeps the skeletons that it has
        head["max_skeletons"] = max(min(self.settings.max_skeletons, affordable), head["live"])

    @property
    def warming(self) -> bool:
        return len(self.bank.first_rows) > 0

    def bootstrap(
        self,
        rows: np.ndarray,
        given: np.ndarray,
        labels: list[Label | None],
        advance: Progress,
    ) -> None:
        """Row n has the label `labels[given[n]]`, or none if `given` is empty."""
        features, register = self.features, self.register
        self.bank.order[:] = sorted(range(len(features)), key=lambda i: _sort_key(features[i]))
        register.check_room(sum(label is not None for label in labels))
        slots = np.array([NONE if y is None else register.add(y) for y in labels], np.int64)
        if np.count_nonzero(slots) > 1:
            self.bank.resize(B=BINS)
        owners = slots[given] if len(given) else np.zeros(len(rows), np.int64)
        self._seed(rows, owners, True, advance)
        if not self.bank.energies.any():  # the skeletons alone were sure of every label
            self.bank.resize(B=0)

    def _seed(self, rows: np.ndarray, owners: np.ndarray, final: bool, advance: Progress) -> None:
        self.held_out, self.expected_false_alarms = seeding.seed(
            self.register, rows, owners, self.settings, axes_among(self.features), final, advance
        )

    def class_of(self, label: Label) -> int:
        """The class of a label, or NONE. One never seen before is added."""
        if self.register.is_new(label):
            self.register.check_room(1)
            self.register.add(label)
            self.register.changes.append(Change(0, "added", label))
            self.register.make_way()
        return self.register.slots.get(label, NONE)

    def new_features(self, keys: Sequence[Feature]) -> list[Feature]:
        """Those of `keys` that a cold start has yet to take as features."""
        if not self.cold:
            return []
        known = set(self.features)
        fresh = sorted((key for key in keys if key not in known), key=_sort_key)
        inputs.check_names(fresh)
        return fresh

    def add_features(self, first_values: Mapping[Feature, float]) -> None:
        self.set_features([*self.features, *first_values])
        widen(self.bank, np.array(list(first_values.values()), np.float64))
        self.bank.late[len(self.features) - len(first_values) :] = not self.warming

    def plain(self, x: dict[Any, Any], values: Sequence[float]) -> dict[Feature, float]:
        """The reading `x`, whose `values` are checked, in a form that `gather` takes."""
        if len(self.reading_keys) != len(self.features):
            columns = {feature: i for i, feature in enumerate(self.features)}
            keys = tuple(dict.fromkeys([*filter(columns.__contains__, x), *columns]))
            self.bank.columns[:] = [columns[key] for key in keys]
            self.reading_keys = keys  # last, in case of an interrupt
        return dict(zip(self.features, values, strict=True))

    def prepare(self, x: dict[Any, Any], y: Any) -> tuple[dict[Feature, float], int]:
        """A checked reading and its class, with any new features added, unless it is refused."""
        values, label = inputs.values_of(x, self.features), label_of(y)
        fresh = {key: inputs.number(key, x[key]) for key in self.new_features(list(x))}
        fresh = {key: value for key, value in fresh.items() if not math.isnan(value)}
        if not fresh and all(map(math.isnan, values)):
            raise inputs.NoFeatureError(inputs.none_present(self.features))
        self.register.check_room(self.register.is_new(label))
        if fresh:
            inputs.check_features([*self.features, *fresh])
            self.add_features(fresh)
        slot = NONE if label is None else self.class_of(label)
        self._report(0, None)
        return self.plain(x, [*values, *fresh.values()]), slot

    def _slot_of(self, label: Any) -> int:
        register = self.register
        return register.slots.get(label) or (learner.NEW_LABEL if register.is_new(label) else NONE)

    def observe(
        self,
        rows: np.ndarray,
        given: np.ndarray,
        labels: list[Label | None],
        blame: bool,
        explained: np.ndarray | None = None,
    ) -> Decisions:
        """Observe screened rows. Row n has the label `labels[given[n]]`, if any is given.

        Rows can be `explained` only with `blame`.
        """
        known = (_NO_FLAGS, _NO_FLAGS) if explained is None else (explained, self._is_text)
        n, bank, register = len(rows), self.bank, self.register
        out = self.blank_decisions(n, rows.shape[1] * blame)
        start = first = 0
        changes = out.changes if blame else None
        names: list[Label | None] = []
        slots = np.empty(0, np.int64)
        while start < n:
            if names != register.names:
                names, first = register.names.copy(), len(out.labels) - 1
                out.labels.extend(names[1:])
                if labels:
                    slots = np.array(list(map(self._slot_of, labels)))
            start = learner.observe_rows(
                bank, rows, given, slots, known, start, first, out.arrays()
            )
            if bank.head["wanted"]:
                self.serve_requests(start - 1, changes, splits=explained is None)
            elif start < n:
                label = labels[given[start]]
                assert label is not None
                self.class_of(label)
                self._report(start, changes)
        return out

    def predict(self, rows: np.ndarray, odds: bool = False) -> tuple[np.ndarray, ...]:
        """Each row's best known class (NONE if it cannot be judged) and its novelty, and if asked
        for its `odds` of each class slot. Nothing is learnt."""
        n = len(rows)
        out = np.zeros(n, np.int64), np.zeros(n), np.zeros((n * odds, len(self.register.names)))
        queries.predict_rows(self.bank, rows, *out)
        return out

    @staticmethod
    def blank_decisions(n: int, blamed: int) -> Decisions:
        codes, status, flagged = np.empty(n, np.int32), np.empty(n, np.int8), np.empty(n, bool)
        blame = np.zeros((n, blamed), np.float32)
        return Decisions(codes, [None], status, np.empty(n), flagged, blame, [])

    def serve_requests(
        self, row: int = 0, changes: list[Change] | None = None, splits: bool = True
    ) -> None:
        """Do what the learner asked for after its last reading."""
        bank, register, head = self.bank, self.register, self.bank.head
        wanted, head["wanted"] = int(head["wanted"]), 0
        if wanted & learner.WANTS_BINS:
            bank.resize(B=BINS)
        if wanted & learner.WANTS_LATE_VALUES:
            late_features.keep_values(bank, self.late)
        if wanted & learner.WANTS_MERGE:
            for slot in np.flatnonzero(bank.classes["lead"] >= TUNING.agreed).tolist():
                if bank.classes[slot]["lead"] >= TUNING.agreed:  # still, after those before it
                    register.take_label(slot)
        if wanted & learner.WANTS_SEEDING and self.warming:
            self._seed_from_warm_up()
        if wanted & learner.WANTS_ROUND:
            started = time.perf_counter()
            Round(bank, self.settings.cut, self._propose, splits).run()
            self.rounds += 1
            self.round_seconds += time.perf_counter() - started
        make_room(bank, 0)
        self._report(row, changes)

    def _seed_from_warm_up(self) -> None:
        """Make the model anew from a cold start's readings so far.

        Repeats are not among them, so the warm-up may last past its length. A model that can
        reject readings is then made at that length, and again at its end.
        """
        bank, head = self.bank, self.bank.head
        count = min(int(head["clock"] - head["repeats"]), WARM_UP)
        rows, owners = bank.first_rows[:count], bank.first_labels[:count]
        head["next_seeding"] = WARM_UP
        if count == WARM_UP:
            bank.resize(S=0)
        self._seed(rows, owners, bool(head["clock"] >= WARM_UP), silently)

    def _propose(self, rows: np.ndarray, onset: int) -> int:
        """A new proposal for placed `rows`, or NONE if known classes have taken every skeleton."""
        bank, register = self.bank, self.register
        if len(register.taken(proposed=True)) >= self.settings.max_proposals:
            register.expire()
        if not register.make_way(1):
            return NONE
        owner = register.propose()
        register.keep_examples(
            owner, raw_units(bank, rows[-seeding.EXAMPLES :])[:, bank.order.argsort()]
        )
        class_ = bank.classes[owner]
        class_["onset"], class_["first_seen"], class_["size"] = onset, onset - 1, len(rows)
        return owner

    def _report(self, row: int, changes: list[Change] | None) -> None:
        """Move the register's changes to `changes`, as those of `row`; with None, drop them."""
        register = self.register
        fresh, register.changes = register.changes, []
        if changes is None:
            return
        for change in fresh:
            if change.kind == "proposed" and change.name in register.slots:
                info = describe(register, self.features, register.slots[change.name])
                change = change._replace(
                    size=info.size, nearest=info.nearest, apart=info.apart, examples=info.examples
                )
            changes.append(change._replace(row=row))
