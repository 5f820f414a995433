"""The kernels that take readings through a block, live and in a seed."""

from typing import Any, NamedTuple

import numpy as np

from stream_skel.jit.compiling import inner, lean
from stream_skel.pipeline.normal import ending, loads, troubles
from stream_skel.pipeline.normal.channels import (
    COUNT,
    GAIN,
    VIEW,
    allow,
    find_limits,
    grow,
    has_jumped,
    limit,
    measure,
    pull,
)
from stream_skel.pipeline.normal.clock import by_the_clock, follow_season
from stream_skel.pipeline.normal.expecting import LAG_SETTLES, expect
from stream_skel.pipeline.normal.layout import Bank, Work
from stream_skel.pipeline.normal.learning import absorb, step
from stream_skel.pipeline.normal.tuning import (
    OF_CLOCK,
    OF_JUMP,
    OF_LEVEL,
    OF_READING,
    OF_SLOW_RELATION,
    OF_SPIKE,
    RELATION,
    TUNING,
)
from stream_skel.pipeline.normal.views import look, move_baseline, usual_jump
from stream_skel.pipeline.saved import Record

_PLAIN_BAND = 3.0  # standard deviations, for a sensor that has no limits
_GROWS_EVERY = 4  # readings; a smoothed channel hardly moves between them
_STEADY = 10 * LAG_SETTLES  # readings; a source that sends in bursts keeps its recent means
_WRONG_TIME = 1e8  # usual intervals; no gap is so long
PLACED, EXPECTED, DEVIATION, WIDENING, WAY = range(5)
"""What `expect_rows` gives of each sensor at each row."""


class Readings(NamedTuple):
    """n readings of a block's d sensors. `hours`, `vouched` and `seconds` may be empty."""

    values: np.ndarray
    """(n, d), with NaN where absent."""
    codes: np.ndarray
    """(n, d) the error code that a sensor keeps sending, or NaN."""
    words: np.ndarray
    """(n, flags), with NaN where a text feature has no word that the seed had."""
    intervals: np.ndarray
    """(n,) the time since the reading before, in usual intervals."""
    hours: np.ndarray
    """(n,) of the week, or -1."""
    vouched: np.ndarray
    """(n,) where a label calls the reading healthy."""
    seconds: np.ndarray
    """(n,) how long each lasts, if trouble must last for a duration."""
    lasting: float
    """How long trouble must last, in those seconds or else in readings."""
    first: int
    """The source's reading count at row 0."""
    mixed: bool
    """Whether they are of many sources. Each is then judged alone, and none starts a trouble."""
    learnt: bool
    """Whether the skeletons learn from those that they explain."""


class Verdicts(NamedTuple):
    """The fields of the same names in `Stretch`."""

    expected: np.ndarray
    band: np.ndarray
    departure: np.ndarray
    trouble: np.ndarray
    figures: np.ndarray
    novelty: np.ndarray
    sudden: np.ndarray

    @classmethod
    def empty(cls, n: int, d: int) -> "Verdicts":
        expected, band, departure = np.full((3, n, d), np.nan)
        trouble, figures = np.zeros((n, d), np.int8), np.zeros((n, d, 3))
        novelty, sudden = np.zeros(n), np.zeros(n, bool)
        return cls(expected, band, departure, trouble, figures, novelty, sudden)


@inner
def _shown(
    sensor: Record, channels: np.ndarray, limits: np.ndarray, by_clock: float
) -> tuple[float, float]:
    """The placed expected value and its band: by the view that is out, or else the sharpest.

    `by_clock` is the sensor's deviation at this hour.
    """
    worst = int(sensor.worst) if abs(sensor.departure) > 1 else OF_JUMP
    if worst == OF_CLOCK and not np.isnan(by_clock):
        return sensor.usual, by_clock * limit(limits, worst, sensor.departure)
    if (sensor.wanders and worst == OF_JUMP) or sensor.low == sensor.high:
        baseline, unit = sensor.baseline, usual_jump(sensor)
        if sensor.leap:
            baseline, unit = sensor.before, sensor.unit
        expected = baseline + sensor.follows * sensor.expected if sensor.wanders else sensor.low
        reach = min(limit(limits, OF_JUMP, 1), limit(limits, OF_JUMP, -1))
        return expected, unit * reach
    expected = sensor.expected
    if abs(channels[OF_LEVEL].departure) > 1:  # the others may have gone with it
        expected = min(max(expected, sensor.low), sensor.high)
    reach = limit(limits, OF_READING, sensor.placed - expected)
    if reach == np.inf:
        reach = limit(limits, OF_READING, expected - sensor.placed)
    return expected, sensor.deviation * reach


@inner
def _resume(given: Readings, i: int, sensors: np.ndarray) -> None:
    """After a gap the recent means start afresh, and a sensor that wanders may be anywhere that
    its other limits allow."""
    for j in range(len(sensors)):
        sensor = sensors[j]
        is_late = given.intervals[i] > TUNING.gap or sensor.age > TUNING.gap * (sensor.gap + 1)
        if TUNING.gap < given.intervals[i] < _WRONG_TIME and sensor.run > _STEADY:
            sensor.run = -1
        if is_late and sensor.wanders and not sensor.trouble:
            sensor.started = sensor.leap = 0


@inner
def _forget(head: Record, sensors: np.ndarray) -> None:
    """Make the next reading a first one."""
    head.usual = head.strangeness = 0
    for j in range(len(sensors)):
        sensors[j].started = sensors[j].placed = sensors[j].leap = sensors[j].settling = 0


@inner
def _as_if_lasting(views: np.ndarray, sensor: Record, channels: np.ndarray) -> None:
    """Put the channels where they would come to rest if a first reading were repeated."""
    views[RELATION] = sensor.error_1
    for c in range(COUNT):
        channels[c].value = channels[c].middle if np.isnan(views[VIEW[c]]) else views[VIEW[c]]


@inner
def _change_way(bank: Bank, before: int, nearest: int, sensors: np.ndarray) -> None:
    """It is no jump to enter or leave a way of running in which an answer allowed another level."""
    if not (bank.skeletons[before].taught or bank.skeletons[nearest].taught):
        return
    for j in range(len(sensors)):
        now, then = bank.allowed[nearest, j, OF_LEVEL], bank.allowed[before, j, OF_LEVEL]
        if (now[0] != then[0] or now[1] != then[1]) and not sensors[j].trouble:
            sensors[j].settling, sensors[j].leap = TUNING.settling, 0


@inner
def _keep(given: Readings, i: int, state: Any) -> None:
    """Put the reading in CR."""
    head, sensors, channels, point, _, stamps, points, sent, offsets, _ = state
    n = int(head[0].unexplained)
    head[0].unexplained += 1
    stamps[n, 0], stamps[n, 1] = given.first + i, head[0].since
    for a in range(len(point)):
        points[n, a] = point[a]
    for j in range(len(channels)):
        if point[j]:  # as its channels have it, which is a reading behind after a change
            points[n, j] = sensors[j].level
        sent[n, j] = given.codes[i, j] if np.isnan(given.values[i, j]) else given.values[i, j]
        for c in range(COUNT):
            offsets[n, j, c] = channels[j, c].value - channels[j, c].middle


@inner
def _judge_row(given: Readings, i: int, bank: Bank, work: Work, state: Any, out: Verdicts) -> bool:
    """Returns whether no sensor has any evidence of trouble."""
    head, sensors, channels, point, profile = state[0][0], state[1], state[2], state[3], state[4]
    is_vouched = len(given.vouched) > 0 and given.vouched[i]
    hour = given.hours[i] if len(given.hours) else -1
    _resume(given, i, sensors)
    before, was_strange = int(head.nearest), head.strangeness > head.reach
    expect(given.values[i], given.words[i], bank, work, sensors, point, head)
    nearest, novelty = int(head.nearest), head.strangeness / head.reach
    for j in range(len(sensors)):  # a whole distance knows no inputs and no directions
        novelty *= (
            max(bank.allowed[nearest, j, OF_SPIKE, 0], bank.allowed[nearest, j, OF_SPIKE, 1])
            < np.inf
        )
    out.sudden[i] = novelty > 1 and not (was_strange or head.troubled)
    _change_way(bank, before, nearest, sensors)
    troubled, is_quiet, is_unexplained, limits = 0, True, False, work.limits
    for j in range(len(sensors)):
        sensor, own, allowed = sensors[j], channels[j], bank.allowed[nearest, j]
        find_limits(own, bank.leeway[int(sensor.way), j], allowed, limits)
        size, sensor.goes_on = 0.0, not (np.isnan(given.codes[i, j]) or sensor.is_input)
        if sensor.age == 0:
            sensor.readings += 1
            off_clock, by_clock = by_the_clock(sensor, hour, profile, j)
            is_apart = bank.skeletons[nearest].taught > 0
            is_usual = abs(off_clock) < limit(limits, OF_CLOCK, off_clock)
            if is_usual and not (is_apart or sensor.trouble):
                follow_season(sensor)
            look(sensor, bank.jitters[int(sensor.way), j], off_clock, work.views)
            if given.mixed:
                _as_if_lasting(work.views, sensor, own)
            was_sudden = abs(own[OF_SPIKE].departure) > 1
            measure(work.views, sensor, own, limits, is_apart)
            expected, band = _shown(sensor, own, limits, by_clock)
            move_baseline(has_jumped(sensor, own), sensor)
            size, out.departure[i, j] = abs(sensor.departure), sensor.departure
            out.expected[i, j] = sensor.centre + sensor.scale * expected
            out.band[i, j] = sensor.scale * (band if band < np.inf else _PLAIN_BAND)
            if size > 1:
                is_in_band = abs(sensor.placed - expected) < band
                troubles.describe(sensor, own, is_in_band, by_clock, out.figures[i, j])
            novelty = max(novelty, abs(own[OF_SPIKE].departure))
            out.sudden[i] |= abs(own[OF_SPIKE].departure) > 1 and not was_sudden
        elif sensor.goes_on:
            size = out.departure[i, j] = TUNING.absurd
            out.expected[i, j] = sensor.centre
        novelty = max(novelty, size if sensor.goes_on else min(size, 1.0))
        if is_vouched and sensor.goes_on and sensor.age == 0:
            allow(own, allowed)
            find_limits(own, bank.leeway[int(sensor.way), j], allowed, limits)
            sensor.leap = sensor.goes_on = 0
        if (size > 1 or sensor.evidence > 0 or sensor.trouble) and not given.mixed:
            if sensor.evidence == 0 and not sensor.trouble:
                troubles.begin_spell(bank, sensor, j, given.first + i)
            if sensor.age <= sensor.gap or sensor.goes_on:
                sensor.lasted += given.seconds[i] if len(given.seconds) else sensor.goes_on
            if sensor.age == 0 or sensor.goes_on:
                troubles.weigh(size, given.lasting, sensor, own)
                ending.follow_later(sensor, own, bank, j, head.troubled)
                ending.count_calm(work, sensor, own, allowed, bank, j, head.troubled)
            is_quiet, troubled = False, troubled + (sensor.evidence > 0)
            is_unexplained |= sensor.goes_on > 0 and sensor.evidence > 0
        elif sensor.owed and sensor.age == 0:
            loads.note_well(sensor)
        out.trouble[i, j] = -sensor.trouble if sensor.later else sensor.trouble
    head.troubled, out.novelty[i] = troubled, novelty
    if is_unexplained or (novelty > 1 and not is_quiet):
        _keep(given, i, state)
    return is_quiet


@inner
def _is_fit_to_learn(sensors: np.ndarray, channels: np.ndarray) -> bool:
    """A slow fault stops the learning as soon as it leaves the envelope, long before it pages."""
    is_fit = True
    for j in range(len(sensors)):
        sensor = sensors[j]
        slow = channels[j, OF_READING if sensor.alone else OF_SLOW_RELATION]
        is_fit &= sensor.age <= sensor.gap and sensor.run >= LAG_SETTLES
        is_fit &= not sensor.astray and slow.low <= slow.value <= slow.high
    return is_fit


@inner
def _grow_envelopes(sensors: np.ndarray, channels: np.ndarray) -> None:
    """A relation that is lastingly off may be wearing, so its envelopes do not follow it."""
    for j in range(len(sensors)):
        sensor = sensors[j]
        is_off = abs(channels[j, OF_SLOW_RELATION].value) > TUNING.lastingly_off
        is_off &= sensor.related > 0 and not sensor.wanders
        for c in range(COUNT):
            if sensor.age == 0 and not (is_off and VIEW[c] == RELATION):
                grow(channels[j, c], _GROWS_EVERY * TUNING.growth / sensor.readings)


@lean
def judge(readings: Any, skeletons: Any, room: Any, state: Any, verdicts: Any, start: int) -> int:
    """Fill in the verdicts from the row `start` on. The first five are plain tuples, whose types
    numba tells far sooner than those of named ones.

    Stops after a row at which CR is full or a skeleton must be decomposed, and gives that row; or
    else gives n.
    """
    given, bank, work, out = Readings(*readings), Bank(*skeletons), Work(*room), Verdicts(*verdicts)
    head, sensors, channels, point = state[0][0], state[1], state[2], state[3]
    for i in range(start, len(given.values)):
        if not _judge_row(given, i, bank, work, state, out):
            if head.unexplained == len(state[5]):
                return i
            continue
        if given.mixed:
            _forget(head, sensors)
            continue
        head.since = given.first + i
        if (given.first + i) % _GROWS_EVERY == 0:
            _grow_envelopes(sensors, channels)
        is_fit = given.learnt and out.novelty[i] <= 1 and _is_fit_to_learn(sensors, channels)
        is_due = is_fit and absorb(bank, work, int(head.nearest), point)
        if is_due and not step(bank, state[-1], int(head.nearest)):
            return i
    return len(given.values)


@lean
def expect_rows(
    values: np.ndarray,
    words: np.ndarray,
    skeletons: Any,
    room: Any,
    sensors: np.ndarray,
    point: np.ndarray,
    head: np.ndarray,
    out: np.ndarray,
    strangeness: np.ndarray,
) -> None:
    """Fill in `out` (d, 5, n) and `strangeness` (n,) for a seed's rows."""
    bank, work = Bank(*skeletons), Work(*room)
    for i in range(len(values)):
        expect(values[i], words[i], bank, work, sensors, point, head[0])
        strangeness[i] = head[0].strangeness
        for j in range(len(sensors)):
            sensor = sensors[j]
            sensor.started = max(sensor.started, sensor.age == 0)
            out[j, PLACED, i] = sensor.placed if sensor.age == 0 else np.nan
            out[j, EXPECTED, i], out[j, DEVIATION, i] = sensor.expected, sensor.deviation
            out[j, WIDENING, i], out[j, WAY, i] = sensor.widening, sensor.way


@lean
def trace_sensor(
    rows: np.ndarray,
    jitters: np.ndarray,
    by_clock: np.ndarray,
    sensors: np.ndarray,
    views: np.ndarray,
    trace: np.ndarray,
) -> None:
    """Fill in `trace` (channels, n) with what one sensor's channels do where they have no limits.

    `rows` (5, n) is that sensor's part of `expect_rows`. A channel starts as a plain mean.
    """
    sensor = sensors[0]
    for i in range(rows.shape[1]):
        sensor.placed, sensor.expected = rows[PLACED, i], rows[EXPECTED, i]
        sensor.deviation, sensor.widening = rows[DEVIATION, i], rows[WIDENING, i]
        look(sensor, jitters[int(rows[WAY, i])], by_clock[i], views)
        move_baseline(False, sensor)
        for c in range(COUNT):
            value, given = trace[c, i - 1] if i else 0.0, views[VIEW[c]]
            gain = max(GAIN[c], 1 / (i + 1))
            trace[c, i] = value if np.isnan(given) else value + gain * pull(given, value, c, sensor)
