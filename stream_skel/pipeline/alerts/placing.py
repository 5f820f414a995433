"""Which incident a sensor's trouble or a surge belongs to: an open alert, or a new one."""

import itertools

import numpy as np

from stream_skel.pipeline.alerts import evidence
from stream_skel.pipeline.alerts.episode import Episode, hold_for
from stream_skel.pipeline.alerts.history import Entry
from stream_skel.pipeline.alerts.ledger import Ledger
from stream_skel.pipeline.alerts.records import Moment
from stream_skel.pipeline.alerts.tuning import TUNING
from stream_skel.pipeline.stage import Stretch, Surge
from stream_skel.readings.times import iso

_UNBROKEN = 3  # strange readings in a row
_EVIDENCE = 2  # readings before a sensor's alert opens that are surely a part of it


def moment(stretch: Stretch, row: int) -> Moment:
    return Moment(stretch.first + row, iso(stretch.batch.times[stretch.rows[row]]), stretch.at(row))


def new_episode(ledger: Ledger, opened: Moment, start: int) -> Episode:
    """One that blames nothing yet, and has no id."""
    others = [name for other in ledger.open for name in ledger.classes(other.entry)]
    trace = ledger.recorder.latest().take(np.arange(0))
    is_beside = any(other.shows(ledger.recorder.sensors, opened.reading) for other in ledger.open)
    return Episode(
        Entry("", ledger.context.settings.fingerprint, start, opened),
        joined_at=opened.reading,
        review_at=opened.reading,
        before=evidence.before(ledger.recorder, start, ledger.normal_since, is_beside),
        stamps=trace.stamps,
        cells=trace.cells,
        others=others,
    )


def _start(ledger: Ledger, opened: Moment, start: int) -> Episode:
    ledger.open.append(new_episode(ledger, opened, max(start, 0)))
    return ledger.open[-1]


def _hand_back(ledger: Ledger, sensor: int, reading: int) -> None:
    """A sensor's later trouble is over, and only the alert of its older one still waits for it."""
    holders = [episode for episode in ledger.open if sensor in episode.troubled()]
    if len(holders) > 1:
        older, name = holders[-2].entry, ledger.context.settings.sensors[sensor]
        holders[-1].members[sensor] = reading
        older.sensors += [] if name in older.sensors else [name]


def place_sensors(ledger: Ledger, stretch: Stretch, row: int) -> None:
    """Place each sensor whose trouble is new at this row, far worse, or on the other side."""
    state, reading = ledger.recorder.sensors, stretch.first + row
    held = {sensor for episode in ledger.open for sensor in episode.troubled()}
    troubled = state["troubled"].nonzero()[0]
    for sensor in troubled[state["later"][troubled] < 0].tolist():
        _hand_back(ledger, sensor, reading)
    # Those that began to lean soonest come first, and so the one that went first is blamed first.
    for sensor in troubled[state["upright_at"][troubled].argsort(kind="stable")].tolist():
        is_worse = sensor in held
        if is_worse and not state["leapt"][sensor]:
            continue
        name = ledger.context.settings.sensors[sensor]
        since = reading if is_worse else state["upright_at"][sensor]
        # An alert whose trouble does not show only waits for a relapse, and spreads no further.
        latest_first = [
            e for e in ledger.open[::-1] if sensor in e.members or e.shows(state, reading)
        ]
        homes = [e for e in latest_first if not is_worse and e.has_sensor(sensor, name, reading)]
        homes += [e for e in latest_first if e.is_spreading(since)]
        homes += [e for e in latest_first if not is_worse and e.reaches(since, reading)]
        related, is_slight = stretch.related, abs(stretch.departure[row, sensor]) < TUNING.slight
        if related is not None and related[sensor] and is_slight and not is_worse:
            homes += [e for e in latest_first if related[e.troubled()].any()]
        episode = homes[0] if homes else None
        if episode is None:
            episode = _start(ledger, moment(stretch, row), reading - _EVIDENCE)
        state["ceiling"][sensor], state["side"][sensor] = np.inf, 0
        if episode.is_spreading(since):
            if sensor not in episode.members:
                episode.joined_at = reading
        elif not episode.surges_in(name):  # a latecomer that grows large pages after all
            state["ceiling"][sensor] = TUNING.worse * max(episode.worst(name), 1.0)
        episode.add_sensor(
            sensor, name, state[sensor], stretch.trouble[row, sensor], moment(stretch, row)
        )
        for other in latest_first if is_worse else ():
            if other is not episode and name in other.entry.sensors:
                other.entry.sensors.remove(name)  # or calling that one normal would hide this


def place_surge(ledger: Ledger, stretch: Stretch, surge: Surge) -> None:
    latest_first, reading = ledger.open[::-1], stretch.first + surge.row
    homes = [episode for episode in latest_first if surge.key in episode.surging]
    if not surge.on:
        for episode in homes:
            episode.surging.remove(surge.key)
        return
    homes += [episode for episode in latest_first if episode.has_surge(surge)]
    homes += [episode for episode in latest_first if episode.is_spreading(surge.start)]
    if not homes:
        homes = [_start(ledger, moment(stretch, surge.row), surge.start)]
    # If every reading is strange, the sensors have moved: their own evidence is only slower.
    unbroken = (ledger.recorder.strange().readings > reading - _UNBROKEN).sum() == _UNBROKEN
    homes[0].add_surge(surge, "level" if unbroken else "rate", moment(stretch, surge.row))


def first_hold(ledger: Ledger, episode: Episode) -> int:
    """Longer where the last alerts show that this trouble comes and goes."""
    gaps, opened = [], episode.entry.opened.reading
    for last in itertools.islice(ledger.history, 2):
        gap = opened - ledger.stop(last)
        same = any(blame.name in episode.blames for blame in last.blamed[:1])
        if not (same and 0 <= gap <= TUNING.longest_gap):
            break
        gaps.append(gap + last.hold)
        opened = last.opened.reading
    if len(gaps) == 2 or (gaps and gaps[0] <= TUNING.returning):
        return hold_for(max(gaps))
    return TUNING.first_hold
