"""What the skeletons expect of each sensor, given the others.

With precision P, offset e and pull q = Pe, sensor j's error is q_j / P_jj, and the distance without
it is e·q − q_j² / P_jj. So one product for each skeleton serves all sensors. That distance also
chooses the skeleton, so a faulty sensor cannot pick its own excuse.
"""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.normal.layout import Bank, Work
from stream_skel.pipeline.normal.tuning import TUNING
from stream_skel.pipeline.saved import Record

FURTHEST = 1e6  # standard deviations; a value past this is no stranger, and sums keep their digits
LAG_SETTLES = 3 * TUNING.lag  # readings, after which a recent mean has forgotten its start
_HOPELESS = 20.0  # a skeleton that costs this much more than another has no weight beside it


@inner
def _measure(bank: Bank, work: Work, k: int, point: np.ndarray) -> None:
    offsets, distance = work.offsets[k], 0.0
    for a in range(len(point)):
        offsets[a] = point[a] - bank.means[k, a]
    for a in range(len(point)):
        pull, row = 0.0, bank.precisions[k, a]
        for b in range(len(point)):
            pull += row[b] * offsets[b]
        work.pulls[k, a] = pull
        distance += pull * offsets[a]
    bank.skeletons[k].distance, bank.skeletons[k].freed = distance, 0.0


@inner
def _set_aside(bank: Bank, work: Work, k: int, count: int) -> None:
    """Put `count` columns where skeleton k expects them, by Gauss-Jordan on their precision."""
    system, aside, skeleton = work.system, work.aside, bank.skeletons[k]
    for a in range(count):
        for b in range(count):
            system[a, b] = bank.precisions[k, aside[a], aside[b]]
        system[a, count] = work.pulls[k, aside[a]]
    for a in range(count):
        pivot, system[a, a] = max(system[a, a], 1e-12), 1.0
        skeleton.freed += np.log(pivot)
        for b in range(count + 1):
            system[a, b] /= pivot
        for other in range(count):
            if other != a:
                factor, system[other, a] = system[other, a], 0.0
                for b in range(count + 1):
                    system[other, b] -= factor * system[a, b]
    for a in range(count):
        column, error = aside[a], system[a, count]
        work.errors[k, column], work.variances[k, column] = error, system[a, a]
        work.offsets[k, column] -= error
        for b in range(work.pulls.shape[1]):
            work.pulls[k, b] -= error * bank.precisions[k, column, b]
    distance = 0.0
    for b in range(work.pulls.shape[1]):
        distance += work.pulls[k, b] * work.offsets[k, b]
    skeleton.distance = max(distance, 0.0)


@inner
def _cost(skeleton: Record, distance: float, width: int) -> float:
    tail = (TUNING.tails + width) * np.log(1 + distance / TUNING.tails)  # log1p is far slower
    return skeleton.rarity + skeleton.volume + skeleton.freed + tail


@inner
def _nearest(bank: Bank, work: Work, point: np.ndarray, count: int, before: int) -> int:
    """A skeleton that an answer added is entered only by a reading that it explains, and is not
    left for one that is about as likely."""
    nearest, least, width = 0, np.inf, len(point) - count
    for k in range(len(bank.skeletons)):
        skeleton = bank.skeletons[k]
        _measure(bank, work, k, point)
        if count:
            _set_aside(bank, work, k, count)
        skeleton.cost = _cost(skeleton, skeleton.distance, width)
        is_open = (
            not skeleton.taught or k == before or skeleton.distance < 2 * TUNING.far + 3 * width
        )
        cost = skeleton.cost - TUNING.tie * skeleton.taught * (k == before)
        if cost < least and is_open:
            nearest, least = k, cost
    return nearest


@inner
def _without(bank: Bank, work: Work, k: int, j: int, lag: int) -> tuple[float, float, float, float]:
    """Sensor j's error and variance given the others, their distance, and the determinant of its
    precision. Its own recent mean, `lag` columns on, goes out with it."""
    own, pull, determinant = bank.precisions[k, j, j], work.pulls[k, j], 1.0
    distance = bank.skeletons[k].distance
    if lag:
        determinant, cross = bank.precisions[k, j + lag, j + lag], bank.precisions[k, j, j + lag]
        distance -= work.pulls[k, j + lag] ** 2 / determinant
        own -= cross * cross / determinant
        pull -= cross * work.pulls[k, j + lag] / determinant
    variance = 1 / own
    return pull * variance, variance, max(distance - pull * pull * variance, 0.0), own * determinant


@inner
def _expect_sensor(
    bank: Bank, work: Work, sensor: Record, j: int, lag: int, width: int, nearest: int
) -> float:
    """Weigh the skeletons by the other sensors, and give this one's error under their mixture.

    A value between two skeletons may be at their mean and yet fit neither; the closer then speaks.
    A skeleton that an answer added speaks alone or not at all, so it blurs no other.
    """
    width -= 0 if sensor.aside else 1 + (lag > 0)
    least, sensor.others, first_error, scale = np.inf, np.inf, 0.0, 0.0
    closest, closest_error, closest_variance = np.inf, 0.0, 1.0
    total = shift = square = variances = widening = 0.0
    for turn in range(1 if bank.skeletons[nearest].taught else len(bank.skeletons)):
        k = nearest if turn == 0 else 0 if turn == nearest else turn  # the likeliest comes first
        skeleton = bank.skeletons[k]
        if turn and skeleton.taught:
            continue
        if sensor.aside:
            error, variance = work.errors[k, j], work.variances[k, j]
            distance, cost = skeleton.distance, skeleton.cost
        else:
            error, variance, distance, determinant = _without(bank, work, k, j, lag)
            volume = np.log(determinant)
            cost, scale = _cost(skeleton, distance, width) + volume, scale if turn else volume
        sensor.others = min(sensor.others, distance)
        if cost > least + _HOPELESS:
            continue
        weight, kept = 1.0, 1.0
        if not turn:
            first_error = error
        elif cost < least:
            kept = np.exp((cost - least) / 2)
        else:
            weight = np.exp((least - cost) / 2)
        if cost < least:
            least, sensor.way = cost, k
        wider = max((TUNING.tails + distance * (not sensor.alone)) / (TUNING.tails + width), 1.0)
        variance = max(variance, bank.least[k, j]) * wider
        if error * error < closest * variance:
            closest, closest_error, closest_variance = error * error / variance, error, variance
        total = kept * total + weight
        shift = kept * shift + weight * (error - first_error)
        square = kept * square + weight * (error - first_error) ** 2
        variances = kept * variances + weight * variance
        widening = kept * widening + weight * wider
    shift /= total
    sensor.deviation = np.sqrt(variances / total + max(square / total - shift * shift, 0.0))
    sensor.widening, sensor.cost = np.sqrt(widening / total), least - scale
    error = first_error + shift
    if (
        closest * sensor.widening**2 > TUNING.suspect**2
        and error**2 < closest * sensor.deviation**2
    ):
        error, sensor.deviation = closest_error, np.sqrt(closest_variance)
    return error


@inner
def _size(sensor: Record) -> float:
    """Its error in deviations, as if the others were not far out."""
    return abs(sensor.placed - sensor.expected) * sensor.widening / sensor.deviation


@inner
def _suspicion(sensor: Record) -> float:
    """The better the others are explained without it, the likelier that it is the wrong one."""
    if sensor.aside or sensor.is_input or sensor.low == sensor.high:
        return -np.inf
    is_excused = sensor.harmless * (sensor.placed - sensor.expected) > 0
    is_excused &= _size(sensor) > TUNING.suspect  # and so it would never be in trouble
    # Two that pass their extremes together vouch for each other, and would get a third blamed.
    outside = max(sensor.placed - sensor.highest, sensor.lowest - sensor.placed)
    is_outside = outside > sensor.first_deviation and not sensor.wanders
    return TUNING.in_trouble * (sensor.trouble > 0 or is_excused or is_outside) - sensor.cost


@inner
def _suspect(sensors: np.ndarray) -> int:
    suspect, most, any_wrong = -1, -np.inf, False
    for j in range(len(sensors)):
        suspicion = _suspicion(sensors[j])
        if suspicion > most:
            suspect, most = j, suspicion
        any_wrong |= suspicion > -np.inf and (
            sensors[j].trouble > 0 or _size(sensors[j]) > TUNING.suspect
        )
    return suspect if any_wrong else -1


@inner
def _share_blame(sensor: Record) -> None:
    """Nothing tells which of two sensors in step is wrong, so setting one aside excuses neither."""
    error = abs(sensor.placed - sensor.expected) / sensor.deviation
    if sensor.tied_deviation and abs(sensor.placed - sensor.tied) > error * sensor.tied_deviation:
        sensor.expected, sensor.deviation = sensor.tied, sensor.tied_deviation
    sensor.tied_deviation = sensor.final = 0


@inner
def _list(work: Work, count: int, column: int, wanted: bool) -> int:
    if wanted:
        work.aside[count] = column
    return count + wanted


@inner
def _place(
    values: np.ndarray, words: np.ndarray, work: Work, sensors: np.ndarray, point: np.ndarray
) -> int:
    """Fill in the columns, and list those that are not known. A slow sensor's last value holds."""
    d, count = len(sensors), 0
    lag = len(point) - len(words) - d
    for j in range(d):
        sensor = sensors[j]
        if np.isnan(values[j]):
            sensor.age += 1
        else:
            placed = (values[j] - sensor.centre) / sensor.scale
            sensor.age, sensor.placed = 0, min(max(placed, -FURTHEST), FURTHEST)
        # A sensor that hardly ever moved predicts nothing: a few rows would set its slopes.
        point[j] = sensor.placed if sensor.high > sensor.low else 0.0
        sensor.aside = sensor.age > sensor.gap or (sensor.age > 0 and not sensor.started)
        sensor.aside = max(sensor.aside, sensor.alone)
        is_followed = sensor.started and sensor.age <= sensor.gap + TUNING.lag
        sensor.run = sensor.run + 1 if is_followed else 0
        count = _list(work, count, j, sensor.aside > 0)
        if lag:
            point[j + lag] += (point[j] - point[j + lag]) / (TUNING.lag if sensor.run else 1.0)
            count = _list(work, count, j + lag, sensor.aside > 0 or sensor.run < LAG_SETTLES)
    for w in range(len(words)):
        point[d + lag + w] = 0.0 if np.isnan(words[w]) else words[w]
        count = _list(work, count, d + lag + w, np.isnan(words[w]))
    return count


@inner
def _note_distance(head: Record, distance: float) -> None:
    """A distance counts against the recent ones, since a wander takes every reading far out."""
    usual = max(head.usual, 1.0)
    head.strangeness = np.sqrt(distance / usual)
    if not head.troubled:
        head.usual = usual + (min(distance, 2 * usual) - usual) / TUNING.volatility_memory


@inner
def expect(
    values: np.ndarray,
    words: np.ndarray,
    bank: Bank,
    work: Work,
    sensors: np.ndarray,
    point: np.ndarray,
    head: Record,
) -> None:
    """Give each sensor its expected value, and `head` the skeleton nearest to the whole reading.

    A wrong sensor would spoil what is expected of the others, so they are judged again without it.
    """
    d, count = len(sensors), _place(values, words, work, sensors, point)
    lag, distance = len(point) - len(words) - d, np.inf
    nearest = chosen = _nearest(bank, work, point, count, int(head.nearest))
    for turn in range(TUNING.most_suspects + 1):
        for j in range(d):
            if not sensors[j].final:
                error = _expect_sensor(bank, work, sensors[j], j, lag, len(point) - count, chosen)
                least = -sensors[j].centre / sensors[j].scale if sensors[j].alone else -np.inf
                sensors[j].expected = max(point[j] - error, least)  # no count is below zero
                distance = min(distance, sensors[j].others)
            if turn == 0:
                sensors[j].first_deviation = sensors[j].deviation / sensors[j].widening
        if turn == 0:  # one sensor alone is for its own limits to judge
            _note_distance(head, (distance + count) / len(point))
        place = _suspect(sensors)
        if place < 0 or turn == TUNING.most_suspects:
            break
        suspect, most = sensors[place], _suspicion(sensors[place])
        for j in range(d * (turn == 0)):
            sensor = sensors[j]
            if j != place and _suspicion(sensor) > most - TUNING.tie:
                sensor.tied, sensor.tied_deviation = sensor.expected, sensor.deviation
        suspect.aside, suspect.final = 1, _size(suspect) <= TUNING.suspect
        count = _list(work, count, place, True)
        count = _list(work, count, place + lag, lag > 0 and suspect.run >= LAG_SETTLES)
        chosen = _nearest(bank, work, point, count, nearest)
        if bank.skeletons[chosen].taught or bank.skeletons[nearest].taught:
            chosen = nearest
    for j in range(d):
        _share_blame(sensors[j])
    head.nearest = nearest
