from itertools import groupby

import numpy as np
import pytest

from stream_skel.pipeline.health import habits
from stream_skel.pipeline.health.checking import CONDITIONS, SENSOR, check
from stream_skel.pipeline.health.clock import Clock
from stream_skel.pipeline.health.episodes import in_episode
from stream_skel.pipeline.health.surveying import spikes_in
from stream_skel.readings import NO_TIME


def sensor(**fields):
    sensors = np.zeros(1, SENSOR)
    usual = {"low": -10, "high": 10, "low_code": np.nan, "high_code": np.nan, "last": np.nan}
    for name, value in (
        usual | {"seed_size": 1000, "usual_repeats": 1, "moves": 999} | fields
    ).items():
        sensors[name] = value
    return sensors


def checked(column, sensors):
    """The values, and the condition after each reading."""
    numbers = np.array(column, float)[:, None]
    values, failing, conditions = np.empty_like(numbers), np.empty(numbers.shape, bool), []
    for row in range(len(numbers)):
        check(
            numbers[: row + 1],
            np.zeros((0, 0), bool),
            np.ones(row + 1),
            sensors,
            row,
            values,
            failing,
        )
        conditions.append(CONDITIONS[int(sensors["condition"][0])])
    return values[:, 0], conditions


def naive_conditions(column, frozen_after, silent_after):
    conditions = []
    for now in range(1, len(column) + 1):
        absence = len(list(next(groupby(np.isnan(column[:now][::-1])))[1])) * np.isnan(
            column[now - 1]
        )
        sent = column[:now][~np.isnan(column[:now])][::-1]
        repeats = len(list(next(groupby(sent))[1])) if len(sent) else 0
        frozen = "frozen" if repeats >= frozen_after else None
        conditions.append("silent" if absence >= silent_after else frozen)
    return conditions


def test_runs_agree_with_their_twin():
    rng = np.random.default_rng(0)
    runs = np.where(rng.random(30) < 0.4, np.nan, rng.uniform(1, 2, 30))
    column = np.repeat(runs, rng.choice([1, 20, 120, 170], 30))
    values, conditions = checked(column, sensor(usual_repeats=30))
    assert conditions == naive_conditions(column, frozen_after=150, silent_after=100)
    assert {"frozen", "silent", None} == set(conditions)
    assert np.isnan(values).tolist() == [
        bool(np.isnan(x)) or c == "frozen" for x, c in zip(column, conditions, strict=True)
    ]


def test_a_value_is_withheld_before_its_sensor_is_reported():
    values, conditions = checked([2.5] * 50, sensor())
    assert np.isnan(values).tolist() == [False] * 7 + [True] * 43 and set(conditions) == {None}


def test_a_sensor_stuck_on_a_strange_value_is_reported_and_still_judged():
    values, conditions = checked([50.0] * 200, sensor())
    assert conditions[-1] == "frozen" and (values == 50).all()


def test_a_sensor_that_glides_out_of_its_seeds_range_and_freezes_there_is_withheld():
    values, _ = checked([*np.linspace(9, 14, 20), *[14.0] * 20], sensor())
    assert np.isnan(values[-10:]).all()


def test_one_long_run_or_gap_in_the_seed_does_not_become_usual():
    sensors, sound = sensor(is_learning=1), np.linspace(1, 2, 50)
    checked([*sound, *[3.0] * 80, *sound, *[np.nan] * 80, *sound], sensors)
    sensors["is_learning"] = 0
    assert checked([3.0] * 100, sensors)[1][-1] == "frozen"
    assert checked([np.nan] * 100, sensors)[1][-1] == "silent"


@pytest.mark.parametrize(
    ("value", "fields"),
    [(0.0, {"zeros": 0.9}), (3.0, {"moves": 8}), (3.0, {"is_meter": 1})],
    ids=["a rare count", "a flag", "a meter"],
)
def test_what_rests_by_nature_never_freezes(value, fields):
    assert set(checked([value] * 2000, sensor(**fields))[1]) == {None}


def test_a_meter_gives_its_increments_and_nothing_for_a_reset():
    values, _ = checked([5, 6, 8, np.nan, 9, 0, 2], sensor(is_meter=1))
    np.testing.assert_equal(values, [np.nan, 1, 2, np.nan, 0.5, np.nan, 2])


def test_an_angle_is_brought_to_the_turn_round_its_heading():
    assert checked([350, 359, 2, 10], sensor(turn=360, heading=355))[0].tolist() == [
        350,
        359,
        362,
        370,
    ]


@pytest.mark.parametrize(
    ("low", "high", "sent", "judged"),
    [
        (2.9712, 2.9714, 2.97, 2.9713),
        (2.9712, 2.9714, 2.98, 2.98),
        (2.9712, 2.9714, 2.9705, 2.9705),
        (float(np.float32(4.1)),) * 2 + (4.1, float(np.float32(4.1))),
        (4.1, 4.1, float(np.float32(4.1)), 4.1),
        (4.1, 4.1, 4.11, 4.11),
        (1e9, 1e9, 1e9 + 1, 1e9 + 1),
    ],
)
def test_only_rounding_is_forgiven(low, high, sent, judged):
    assert checked([sent], sensor(low=low, high=high))[0][0] == pytest.approx(judged, rel=1e-12)


def test_a_code_that_keeps_returning_is_not_reported_again_and_again():
    sound = np.random.default_rng(0).normal(size=150).tolist()
    _, conditions = checked(([-127] * 3 + sound) * 10, sensor(low_code=-127))
    assert [key for key, _ in groupby(conditions)] == [None, "garbled", None, "garbled"]


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (RNG.uniform(0.5, 1.5, 500).cumsum(), True),
        (RNG.poisson(0.2, 500).cumsum(), True),
        (RNG.uniform(0.5, 1.5, 500).cumsum() % 300, True),
        (np.interp(np.arange(500), [0, 200, 499], [1, 2, 2.5]), False),
        (np.repeat([1.0, 2, 3, 4, 5], 100), False),
        (RNG.normal(0.3, 1, 500).cumsum(), False),
    ],
    ids=["energy", "a counter", "rolling over", "interpolated", "a set point", "a warming room"],
)
def test_meters_are_told_from_ramps(values, expected):
    assert habits.is_meter(values.astype(float)) is expected


@pytest.mark.parametrize(
    ("name", "values", "turn"),
    [
        ("x", RNG.normal(0, 20, 500) % 360, 360),
        ("x", (RNG.normal(0, 0.3, 500) % (2 * np.pi)) - np.pi, 2 * np.pi),
        ("wind_direction", RNG.normal(340, 3, 500), 360),
        ("direct_current", RNG.normal(340, 3, 500), 0),
        ("x", RNG.uniform(0, 360, 500), 0),
        ("on_and_off", np.resize([0.0, 0, 355, 358], 500), 0),
        ("two_duties", np.resize([30.0, 31, 330, 331], 500), 0),
    ],
)
def test_angles_are_known_by_wrapping_or_by_name(name, values, turn):
    assert habits.full_turn(name, values) == turn


def noise(rows=(), value=0):
    values = np.random.default_rng(1).normal(45, 1, 2000)
    values[list(rows)] = value
    return values


@pytest.mark.parametrize(
    ("rows", "value", "codes"),
    [
        (range(100, 300), 900, [np.nan, 900]),
        (range(5, 2000, 20), 20, [20, np.nan]),
        ([5], 70, [np.nan, np.nan]),
        ([row for row in range(2000) if row % 500 < 50], 0, [np.nan, np.nan]),
    ],
    ids=["a long burst", "scattered", "once", "a machine that stops"],
)
def test_error_codes_are_found(rows, value, codes):
    np.testing.assert_equal(habits.error_codes(noise(rows, value)), codes)


def test_a_spike_at_one_end_hides_no_error_code_at_the_other():
    values = noise(range(5, 2000, 20), 20)
    values[8] = 900
    assert habits.error_codes(values)[0] == 20


def test_spikes_are_distrusted_but_not_a_tail_a_count_or_a_rare_way_of_running():
    assert np.flatnonzero(spikes_in(noise([7], 65535))).tolist() == [7]
    assert np.flatnonzero(spikes_in(65535.0 * (np.arange(2000) == 7))).tolist() == [7]
    assert not spikes_in(noise([7], 55)).any()
    assert not spikes_in(3.0 * (np.arange(2000) == 7)).any()
    assert not spikes_in(noise() + 200 * (np.arange(2000) % 500 < 8)).any()


def test_three_short_incidents_are_distrusted_and_a_dozen_lone_steps_are_a_habit():
    assert spikes_in(noise() + 200 * (np.arange(2000) % 700 < 4)).sum() == 12
    assert not spikes_in(noise() + 200 * (np.arange(2000) % 170 == 0)).any()


def test_one_episode_is_distrusted_but_not_a_habit_or_a_ramp():
    wrong = np.flatnonzero(in_episode(noise() - 10 * (np.arange(2000) // 40 == 17)))
    assert 670 < wrong[0] <= 680 and 719 <= wrong[-1] < 730
    assert not in_episode(noise() - 10 * (np.arange(2000) % 500 < 40)).any()
    assert not in_episode(noise() - 10 * (np.arange(2000) > 1900)).any()
    assert not in_episode(noise() - 10 * (np.arange(2000) // 250 == 3)).any()
    assert not in_episode(noise() + np.linspace(0, 90, 2000)).any()


def test_intervals_count_gaps_and_pass_over_jitter_and_late_or_absent_times():
    clock = Clock()
    clock.fit(np.arange(50) * 100)
    times = np.array([0, 100, 230, 1230, 900, NO_TIME, 1000, 1050])
    assert clock.intervals(times).tolist() == [1, 1, 1, 10, 1, 1, 1, 0.5]
