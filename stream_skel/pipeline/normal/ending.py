"""When a sensor's trouble ends: once it is seen to be back, where and when the trouble showed."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.normal import loads
from stream_skel.pipeline.normal.channels import COUNT, GAIN, VIEW, limit
from stream_skel.pipeline.normal.layout import Bank, Work
from stream_skel.pipeline.normal.tuning import (
    CLOCK,
    OF_CLOCK,
    OF_JUMP,
    OF_NOISE,
    OF_RELATION,
    OF_SPIKE,
    OF_STAY,
    RELATION,
    STAY,
    TUNING,
)
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.stage import TROUBLES

_DRIFT = TROUBLES.index("drift")


@inner
def _cause(work: Work, sensor: Record, channels: np.ndarray, allowed: np.ndarray) -> float:
    """How far this very reading is out, in the view and on the side that last showed trouble."""
    if abs(sensor.departure) > 1 and sensor.goes_on:
        sensor.watched = OF_RELATION if sensor.worst == OF_JUMP else sensor.worst
        sensor.side = np.sign(sensor.departure)
    c = int(sensor.watched)
    offset = sensor.side * (work.views[VIEW[c]] - channels[c].middle)
    reach = limit(work.limits, c, sensor.side)
    # What an answer allowed lies close to its limit, and is normal all the same.
    cause = offset / max(reach, 2 * allowed[c, int(sensor.side > 0)])
    return 0.0 if np.isnan(cause) else cause


@inner
def _await_cycle(sensor: Record, channels: np.ndarray, limits: np.ndarray) -> None:
    """A slow cycle seems well as each stay begins, so one must end in time again."""
    longest = channels[OF_STAY].high if sensor.side > 0 else -channels[OF_STAY].low
    stay = sensor.side * sensor.last_stay
    if abs(sensor.departure) > 1 and sensor.goes_on:
        sensor.awaited = TUNING.short_stays * (sensor.watched == OF_STAY)
    elif TUNING.full_stay * longest < stay <= limit(limits, OF_STAY, sensor.side):
        sensor.awaited = 0
    elif sensor.awaited and sensor.stay == 1:
        sensor.awaited -= stay > 0


@inner
def _await_day(error: float, sensor: Record, channels: np.ndarray, limits: np.ndarray) -> None:
    """A dead day seems well each night, so the level must go halfway to what its hour had."""
    is_out = abs(error) > limit(limits, OF_CLOCK, error)
    if is_out and abs(channels[OF_CLOCK].departure) > 1:
        sensor.off_clock, sensor.halfway = np.sign(error), (sensor.level + sensor.usual) / 2
    elif sensor.off_clock * (sensor.halfway - sensor.level) > 0:
        sensor.off_clock = 0


@inner
def _is_inside(sensor: Record, channels: np.ndarray) -> bool:
    is_inside, relief = True, TUNING.drift_relief if sensor.trouble == _DRIFT else TUNING.relief
    for c in range(OF_SPIKE + 1, COUNT):
        is_inside &= abs(channels[c].departure) < (1.0 if GAIN[c] == 1 else relief)
    return is_inside


@inner
def _are_alike(bank: Bank, k: int, other: int, j: int) -> bool:
    """Whether two skeletons are only parts of one way of running, as far as sensor j can tell."""
    means, variances = bank.means, bank.covariances
    are_alike = (means[k, j] - means[other, j]) ** 2 <= 2 * variances[other, j, j]
    for a in range(bank.showed.shape[1]):
        spread = max(variances[k, a, a], variances[other, a, a]) + TUNING.floor**2
        are_alike &= (means[k, a] - means[other, a]) ** 2 <= TUNING.suspect**2 * spread
    return are_alike


@inner
def _could_show(bank: Bank, k: int, j: int) -> bool:
    """Whether way k is among those that have mainly shown sensor j's trouble, if any has."""
    main = k
    for other in range(len(bank.skeletons)):
        if bank.showed[other, j] > bank.showed[main, j]:
            main = other
    is_main = bank.showed[k, j] >= TUNING.main_way * bank.showed[main, j]
    return is_main or _are_alike(bank, k, main, j)


@inner
def _note_load(work: Work, sensor: Record, cause: float, is_alone: bool) -> None:
    """Of a reading that is out. A level goes with the load by nature, so its error is taken."""
    size = sensor.side * work.views[RELATION] / limit(work.limits, OF_RELATION, sensor.side)
    if sensor.watched == OF_NOISE:
        size = cause
    if sensor.goes_on and not is_alone:
        sensor.with_others, sensor.owed, sensor.by_load = 1, 0, 0
    has_load = is_alone and sensor.related > 0 and not (sensor.with_others or sensor.age)
    has_load &= sensor.highest < np.inf  # the load of a burst may not come again for long
    if has_load and size > 0.5:
        loads.note_out(sensor, min(size, TUNING.absurd))


@inner
def _is_well_here(sensor: Record, bank: Bank, j: int, troubled: float) -> bool:
    """Whether its trouble waits for another way or load, and it has long been well at this one."""
    k = int(sensor.way)
    if bank.well[k, j] < TUNING.long_well:
        return False
    if sensor.owed and not loads.is_elsewhere(sensor):
        return False
    return (sensor.by_load > 0 and troubled <= 1) or not _could_show(bank, k, j)


@inner
def follow_later(sensor: Record, channels: np.ndarray, bank: Bank, j: int, troubled: float) -> None:
    """A later trouble begins where the sensor was well, and ends when it is well there again."""
    k = int(sensor.way)
    if not (sensor.goes_on and sensor.evidence >= TUNING.opens_at):
        bank.well[k, j] += not (sensor.evidence or sensor.leap)
        is_back = sensor.later == k + 1 and bank.well[k, j] >= TUNING.calm
        if is_back and _is_inside(sensor, channels):
            sensor.later = 0
        return
    is_later = _is_well_here(sensor, bank, j, troubled)
    if is_later:
        sensor.later = k + 1
    elif sensor.later and bank.showed[k, j] > 0 and _could_show(bank, k, j):
        # It has run on into a way that shows the first, so it may be only the edge of that.
        bank.showed[int(sensor.later) - 1, j] = bank.showed[k, j]
    for other in range(len(bank.skeletons)):
        if is_later and bank.well[other, j] >= TUNING.long_well and not _could_show(bank, other, j):
            bank.showed[other, j] = -np.inf  # its end there is not the end of the first
        bank.well[other, j] = 0


@inner
def count_calm(
    work: Work,
    sensor: Record,
    channels: np.ndarray,
    allowed: np.ndarray,
    bank: Bank,
    j: int,
    troubled: float,
) -> None:
    """A fault may show in one way of running only, so readings in another say nothing of its end.

    Where many sensors are `troubled`, or the others are far out, they choose no real way.
    """
    k, cause = int(sensor.way), _cause(work, sensor, channels, allowed)
    bank.leans[k, j] += (min(max(cause, -2.0), 2.0) - bank.leans[k, j]) * GAIN[OF_RELATION]
    _await_cycle(sensor, channels, work.limits)
    _await_day(work.views[CLOCK], sensor, channels, work.limits)
    is_a_way = sensor.widening < 2 and troubled <= min(
        TUNING.most_suspects, bank.showed.shape[1] / 2
    )
    is_of_time = VIEW[int(sensor.watched)] in (STAY, CLOCK)  # which awaits a cycle or an hour
    if bank.leans[k, j] > TUNING.as_far and is_a_way and not is_of_time:
        bank.showed[k, j] += 1
    is_out = sensor.goes_on or min(cause, bank.leans[k, j]) > 0.5
    if is_out and sensor.trouble and not (sensor.later or _is_well_here(sensor, bank, j, troubled)):
        _note_load(work, sensor, cause, is_a_way)
    elif sensor.owed and not is_out:
        loads.note_well(sensor)
    if abs(channels[OF_SPIKE].departure) > 1 and not (sensor.goes_on or sensor.settling):
        sensor.calm = -TUNING.after_spike
    elif sensor.age or sensor.leap or is_out:
        sensor.calm = min(sensor.calm, 0)
    elif _could_show(bank, k, j) and not (sensor.awaited or sensor.off_clock):
        sensor.calm += 1
    if sensor.calm >= TUNING.calm and _is_inside(sensor, channels) and not sensor.by_load:
        sensor.trouble = sensor.later = 0
