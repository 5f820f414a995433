"""From events to readings of what their sources have lately done.

A source's windows end at its own latest event, so no other source's clock or backlog moves them.
All counts are exact, within the limits of three tables: sources, values, and pairs of the two.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner, kernel
from stream_skel.pipeline.behaviour.measures import (
    EVENTS,
    FIRST_FIELD,
    RARE,
    REGULAR,
    Measures,
    text_fields,
)
from stream_skel.pipeline.behaviour.table import Table
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.readings import NO_TIME, Batch, Coded
from stream_skel.readings.times import SECOND
from stream_skel.storage import Document

_ODD = np.uint64(0x9E3779B97F4A7C15)  # spreads a source's key before a value's is added to it

# A `turn` is the count of all events when a record was last used, from 1.
_VALUE = np.dtype([("turn", "i8"), ("users", "i4", TUNING.few_sources)])
_PAIR = np.dtype(
    [("source", "u8"), *((name, "i8") for name in ("column", "turn", "time", "gap", "beats"))]
)


def _source_record(measures: Measures) -> np.dtype:
    """`born` is the turn at which its windows began, and `steps` has what each step added."""
    numbers = [(name, "i8") for name in ("turn", "born", "time", "late", "read_at", "read_events")]
    steps = ("steps", "f4", (len(measures.windows), TUNING.steps, measures.kinds))
    return np.dtype([*numbers, steps], align=True)


class Readings(NamedTuple):
    """k readings of m measures."""

    rows: np.ndarray
    """(k,) the event at which each was taken."""
    counts: np.ndarray
    """(k, m) in each measure's unit."""
    added: np.ndarray
    """(k, m) what that very event added."""

    def take(self, which: np.ndarray | slice) -> "Readings":
        return Readings(*(array[which] for array in self))


@inner
def _move_on(source: Record, time: int, turn: int, steps: np.ndarray) -> bool:
    """Bring a source's windows up to an event. False if that is too late for the short one."""
    source.turn = turn
    is_late = source.born > 0 and time < source.time - TUNING.steps * steps[0]
    source.late = source.late + 1 if is_late else 0
    if is_late and source.late < TUNING.late_in_a_row:
        return False
    if is_late or not source.born:
        source.born, source.time, source.late, source.read_events = turn, time, 0, 0
        source.steps[:] = 0
    for w in range(len(steps)):
        last = source.time // steps[w]
        for step in range(last + 1, min(time // steps[w], last + TUNING.steps) + 1):
            source.steps[w, step % TUNING.steps, :] = 0
    source.time = max(source.time, time)
    return True


@inner
def _is_rare(value: Record, user: int, few: int) -> bool:
    """Note that a source has used a value."""
    for place in range(min(few, TUNING.few_sources)):
        if not value.users[place] or value.users[place] == user:
            value.users[place] = user
            break
    return value.users[min(few, TUNING.few_sources) - 1] == 0


@inner
def _keeps_a_beat(pair: Record, time: int) -> bool:
    gap = time - pair.time
    if gap < TUNING.shortest_beat * SECOND:
        if gap > TUNING.jitter * pair.gap:  # or a dense stream's longest gaps would all be alike
            pair.beats = 0
        return False
    is_alike = abs(gap - pair.gap) < TUNING.jitter * max(gap, pair.gap)
    pair.gap, pair.beats = gap, pair.beats + 1 if is_alike else 0
    return pair.beats >= TUNING.beats


@inner
def _count_value(
    source: Record, pair: Record, column: int, steps: np.ndarray, added: np.ndarray
) -> None:
    """A value counts in the step in which the source last used it."""
    is_known = pair.turn >= source.born
    for w in range(len(steps)):
        then, now = pair.time // steps[w], source.time // steps[w]
        if is_known and now - then < TUNING.steps:
            source.steps[w, then % TUNING.steps, column] -= 1
            source.steps[w, now % TUNING.steps, column] += 1
        else:
            added[w, column] = 1
    if not is_known:
        pair.gap = pair.beats = 0
    elif _keeps_a_beat(pair, source.time):
        added[:, REGULAR] = 1
    pair.column, pair.turn, pair.time = column, source.turn, source.time


@kernel
def _count(
    first_turn: int,
    times: np.ndarray,
    users: np.ndarray,
    sizes: np.ndarray,
    present: np.ndarray,
    slots: tuple[np.ndarray, ...],
    tables: tuple[np.ndarray, ...],
    steps: np.ndarray,
    few: int,
    is_read: np.ndarray,
    counts: np.ndarray,
    additions: np.ndarray,
) -> None:
    """Fill in the last three. The tables are of sources, values and pairs, as are the slots."""
    fields = present.shape[1]
    for i in range(len(times)):
        source, added, is_rare = tables[0][slots[0][i]], additions[i], False
        if not _move_on(source, times[i], first_turn + i, steps):
            continue
        for f in range(fields):
            if present[i, f]:
                value = tables[1][slots[1][i, f]]
                value.turn = source.turn
                is_rare |= _is_rare(value, users[i], few)
                _count_value(source, tables[2][slots[2][i, f]], FIRST_FIELD + f, steps, added)
        for w in range(len(steps)):
            added[w, EVENTS], added[w, RARE] = 1, is_rare
            for s in range(sizes.shape[1]):
                added[w, FIRST_FIELD + fields + s] = sizes[i, s]
            for c in range(added.shape[1]):
                source.steps[w, source.time // steps[w] % TUNING.steps, c] += added[w, c]
                for step in range(TUNING.steps):
                    counts[i, w, c] += source.steps[w, step, c]
        events, now = counts[i, 0, EVENTS], source.time // steps[0]
        if now != source.read_at or events >= TUNING.growth * source.read_events:
            is_read[i], source.read_at, source.read_events = True, now, events


def _keys(column: Coded, rows: np.ndarray, field: int = 0) -> np.ndarray:
    """A 64-bit digest of each row's value, so that a long one takes no more room."""
    codes, salt = column.codes[rows].tolist(), field.to_bytes(2)
    digests = {
        code: hashlib.blake2b(column.values[code].encode(), digest_size=8, salt=salt).digest()
        for code in set(codes) - {-1}
    } | {-1: bytes(8)}
    return np.frombuffer(b"".join(map(digests.__getitem__, codes)), "<u8")


class Windows:
    def __init__(self, measures: Measures) -> None:
        self._measures, self._turns = measures, 0
        self._steps = np.array(measures.windows) * SECOND // TUNING.steps
        self._values = Table(_VALUE)
        self.restart()

    def restart(self) -> None:
        """Empty every window. Which values are rare is still known."""
        self._sources, self._pairs = Table(_source_record(self._measures)), Table(_PAIR)

    def _tables(self) -> dict[str, Table]:
        return {"sources": self._sources, "values": self._values, "pairs": self._pairs}

    def read(self, batch: Batch, rows: np.ndarray) -> Readings:
        """Count these events, and give the readings that fall due. One with no time is left out."""
        assert batch.sources is not None
        measures, rows = self._measures, rows[batch.times[rows] != NO_TIME]
        sources, columns = _keys(batch.sources, rows), text_fields(batch)
        values = np.empty((len(rows), len(measures.fields)), np.uint64)
        for f, name in enumerate(measures.fields):
            values[:, f] = _keys(columns[name], rows, f)
        keys = sources, values, sources[:, None] * _ODD + values
        tables = self._tables().values()
        slots = tuple(table.slots(each) for table, each in zip(tables, keys, strict=True))
        self._pairs.records["source"][slots[2]] = sources[:, None]
        sizes = np.empty((len(rows), len(measures.sums)))
        for s, summed in enumerate(measures.sums.values()):
            sizes[:, s] = (
                np.fmax(batch.numbers[rows, summed.place], 0).clip(max=summed.most) / summed.mean
            )
        shape = len(rows), len(measures.windows), measures.kinds
        is_read, (counts, added) = np.zeros(len(rows), bool), np.zeros((2, *shape))
        _count(
            self._turns + 1,
            batch.times[rows],
            (sources | 1).astype(np.int32),
            sizes,
            values != 0,
            slots,
            tuple(table.records for table in tables),
            self._steps,
            measures.few_sources,
            is_read,
            counts,
            added,
        )
        self._turns += len(rows)
        flat = len(rows), len(measures.all)
        return Readings(rows, counts.reshape(flat), added.reshape(flat)).take(is_read)

    def make_room(self) -> None:
        """Forget what was used longest ago. A flood of new values cannot make a common one rare."""
        self._uncount(self._pairs.trim(TUNING.most_pairs, self._pairs.records["turn"]))
        self._sources.trim(TUNING.most_sources, self._sources.records["turn"])
        values = self._values.records
        is_common = values["users"][:, self._measures.few_sources - 1] != 0
        self._values.trim(TUNING.most_values, values["turn"] + self._turns * is_common)

    def _uncount(self, pairs: np.ndarray) -> None:
        """Take forgotten pairs out of their windows, or they would count twice when they return."""
        pairs = pairs[self._sources.has(pairs["source"])]
        slots, sources = self._sources.slots(pairs["source"]), self._sources.records
        born, now = sources["born"][slots], sources["time"][slots]
        for w, step in enumerate(self._steps):
            then = pairs["time"] // step
            counts = (born <= pairs["turn"]) & (now // step - then < TUNING.steps)
            cells = slots, then % TUNING.steps, pairs["column"]
            np.subtract.at(sources["steps"][:, w], cells, counts)

    def to_state(self) -> Document:
        return {"turns": self._turns} | {n: t.to_state() for n, t in self._tables().items()}

    def restore(self, state: Document) -> None:
        self._turns = int(state["turns"])
        for name, table in self._tables().items():
            table.restore(state[name])
