"""From a seed to each sensor's habits, with its glitches taken out and named in the summary."""

import numpy as np

from stream_skel.pipeline.health import habits
from stream_skel.pipeline.health.episodes import in_episode
from stream_skel.pipeline.health.tuning import TUNING
from stream_skel.pipeline.saved import Record
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.stage import Seed
from stream_skel.policy.glitches import without_glitches

_LISTED = 8  # spells of distrusted rows that the summary names for one sensor


def spikes_in(column: np.ndarray) -> np.ndarray:
    """The far values, but for those that come so often as to be a habit or a way of running."""
    near, _ = without_glitches(column[:, None], np.zeros(len(column), np.int64))
    present = ~np.isnan(column)
    far = np.isnan(near[:, 0]) & present
    if far.any() and not habits.is_fine(rest := column[present & ~far]):
        far &= np.abs(column) > TUNING.count_leap * np.abs(rest).max(initial=1)
    is_rare = far.sum() < TUNING.regime_share * present.sum()
    usual_from = TUNING.habit_spells if is_rare else TUNING.regime_spells
    return np.asarray(far & (habits.spells(far[present]) < usual_from))


def _episode_in(column: np.ndarray) -> np.ndarray:
    present, wrong = ~np.isnan(column), np.zeros(len(column), bool)
    wrong[present] = in_episode(column[present])
    return wrong


def distrust(seed: Seed, name: str, column: np.ndarray, wrong: np.ndarray) -> bool:
    """Make those values NaN, and say if there are any. A class that is far as a whole stays."""
    rows = np.flatnonzero(wrong).tolist()
    if rows and seed.given is not None:
        labels = [seed.given[row] for row in rows]
        far = {y for y in set(labels) if 2 * labels.count(y) > seed.given.count(y)}
        rows = [row for row, label in zip(rows, labels, strict=True) if label not in far]
    if not rows:
        return False
    column[rows] = np.nan
    spells = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    ends = [
        dict.fromkeys(seed.at(s[i]).get("row", s[i]) for i in (0, -1)) for s in spells[:_LISTED]
    ]
    places = ", ".join(" to ".join(map(str, pair)) for pair in ends)
    more = f" and {sum(map(len, spells[_LISTED:])):,} more" if len(spells) > _LISTED else ""
    where = f"row{'s' * (len(rows) > 1)} {places}{more}"
    seed.notes.append(("Distrusted", f"{name} in {where}: far from all its other values"))
    return True


def _survey_sensor(
    seed: Seed, name: str, column: np.ndarray, sensor: Record, old: Record, is_raw: bool
) -> None:
    values = column[~np.isnan(column)]
    still_counts = old["is_meter"] and habits.seldom_falls(values)
    if not is_raw and (still_counts or habits.is_meter(values)):
        sensor["is_meter"] = 1
        seed.treatments[name].append("a meter, judged by its increments")
        return
    for field, code in zip(("low_code", "high_code"), habits.error_codes(values), strict=True):
        code = old[field] if np.isnan(code) else code
        if np.mean(values == code) <= TUNING.code_share and not np.isnan(code):
            was_taken = distrust(seed, name, column, column == code)
            if was_taken or code not in values:
                sensor[field] = code
                seed.treatments[name].append(f"{code:g} is an error code")
    clean = column[~np.isnan(column)]
    if turn := old["turn"] or habits.full_turn(name, clean[~habits.off_any_scale(clean)]):
        distrust(seed, name, column, habits.off_any_scale(column))
        clean = column[~np.isnan(column)]
        sensor["turn"], sensor["heading"] = turn, habits.heading(clean, turn)
        sensor["revolves"] = old["revolves"] or (not is_raw and habits.veers(clean, turn))
        sensor["low"], sensor["high"] = clean.min(), clean.max()
        seed.treatments[name].append(f"an angle, of which a full turn is {turn:.3g}")
    else:
        distrust(seed, name, column, spikes_in(column))


def survey(seed: Seed, settings: Settings, sensors: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Fill in `sensors`, and give the trusted numbers. What `old` knew of a sensor still holds."""
    columns, names = np.array(seed.numbers.T), settings.sensors
    seen = np.flatnonzero(~np.isnan(columns).all(1)).tolist()
    for j in seen:
        _survey_sensor(seed, names[j], columns[j], sensors[j], old[j], settings.raw)
    plain = [j for j in seen if not (sensors[j]["is_meter"] or sensors[j]["turn"])]
    episodes = {j: _episode_in(columns[j]) for j in plain if not settings.raw}
    # Sensors that leave together show a way of running, unless the machine is only starting up.
    together = sum(episodes.values(), np.zeros(len(seed))) > 1
    starting = np.any([wrong for wrong in episodes.values() if wrong[0]] or [together & False], 0)
    for j, wrong in episodes.items():
        if together[0] and np.count_nonzero(~np.isnan(columns[j][~starting])):
            wrong = (wrong | starting) & ~np.isnan(columns[j])
        if wrong.any() and (together[0] or together[wrong].mean() < 0.5):
            distrust(seed, names[j], columns[j], wrong)
    for j in plain:
        sensors[j]["low"], sensors[j]["high"] = np.nanmin(columns[j]), np.nanmax(columns[j])
    return np.ascontiguousarray(columns.T)
