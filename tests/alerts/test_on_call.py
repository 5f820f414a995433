"""What is wrong now, how bad it is, what the engineer knows, and incidents."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stream_skel import Monitor, SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline import joining

SEED = 3000
START = pd.Timestamp("2026-03-01", tz="UTC")


def time(minute):
    return START + pd.Timedelta(minutes=minute)


def pump(n, draw=0, heat=0.0, head=0.0, sun=0.0):
    """A reading a minute. The bearing follows the load and the air, and lags behind both."""
    rng = np.random.default_rng(draw)

    def wander(size, memory):
        keep = np.exp(-1 / memory)
        return lfilter([1], [1, -keep], rng.normal(0, size * np.sqrt(1 - keep**2), n))

    load, air = 0.7 + wander(0.1, 30), 15 + wander(2, 60) + sun
    bearing = 40 + lfilter([0.12], [1, -0.88], air - 15 + 30 * (load - 0.7))
    return pd.DataFrame(
        {
            "time": time(0) + pd.to_timedelta(np.arange(n), "min"),
            "air": air + rng.normal(0, 0.1, n),
            "flow": 200 * load + rng.normal(0, 1.5, n),
            "pressure": 8 - 3 * load + head + rng.normal(0, 0.03, n),
            "bearing": bearing + heat + rng.normal(0, 0.2, n),
        }
    )


def between(n, start, stop=np.inf):
    return (np.arange(n) >= start) & (np.arange(n) < stop)


@functools.cache
def _seeded():
    return Monitor.bootstrap(pump(9000)[:SEED]).parts()


def seeded():
    """For the readings of `pump(9000)` after its seed."""
    return Monitor(_seeded())


def told(outcome, *kinds):
    return [event for event in outcome.events if event["event"] in kinds]


def test_an_open_alert_shows_the_present_and_keeps_what_went_first():
    heat = np.clip(np.arange(9000) - 4010, 0, 300) / 10
    live = pump(9000, heat=heat, head=-1.0 * between(9000, 4000, 4100))[SEED:5000]
    monitor = seeded()
    monitor.observe(live)

    (alert,) = [alert for alert in monitor.alerts if alert.is_open]
    (blame,) = alert.sensors
    assert (alert.first, blame.name, blame.actual) == ("pressure", "bearing", live.bearing.iloc[-1])
    assert blame.actual - blame.expected == pytest.approx(30, abs=3)
    assert 0 < blame.first_actual - blame.first_expected < 5
    assert time(4010) < pd.Timestamp(blame.since.time) < time(4070)


def test_a_noisy_sensor_is_blamed_for_its_noise_and_not_for_its_value():
    live = pump(9000)[SEED:4300].copy()
    live.loc[4000:, "bearing"] += np.random.default_rng(1).normal(0, 2, 300)
    monitor = seeded()
    monitor.observe(live)

    figures = [monitor.alerts[0].sensors[0].figure]
    for row in range(4300, 4320):
        reading = pump(9000).iloc[[row]]
        monitor.observe(reading.assign(bearing=reading.bearing + 0.7 * (-1) ** row))
        figures.append(monitor.alerts[0].sensors[0].figure)
    assert any(f and f.kind == "noise" and f.actual > 3 * f.usual for f in figures)


def test_a_slow_fault_pages_as_a_warning_and_escalates_as_it_grows():
    live = pump(9000, heat=np.clip(np.arange(9000) - 4000, 0, None) / 200)[SEED:]
    events = told(seeded().observe(live), "opened", "escalated")

    assert [(event["event"], event["severity"]) for event in events] == [
        ("opened", "warning"),
        ("escalated", "critical"),
    ]


@pytest.mark.parametrize("limit", [None, 95])
@pytest.mark.parametrize("leap", [20, 200])
def test_a_leap_under_an_open_alert_is_one_critical_page(leap, limit):
    live = pump(9000, heat=3.0 * between(9000, 4000) + leap * between(9000, 4300))[SEED:4600]
    monitor = seeded()
    monitor.configure(limits={"bearing": (None, limit)})
    events = told(monitor.observe(live), "opened", "escalated")
    assert [event["severity"] for event in events] == ["warning", "critical"]
    assert Monitor(monitor.parts()).alerts == monitor.alerts


def test_an_alerts_size_is_what_its_picture_shows():
    """In a fleet this bearing counts as wandering, and has a wider band while it is healthy."""
    rng, rows = np.random.default_rng(0), np.arange(8000)
    air = 18 + 5 * np.sin(rows / 2880 * 2 * np.pi) + rng.normal(0, 0.2, 8000)
    bearing = 42 + air + rng.normal(0, 0.4, 8000) + np.interp(rows, [6000, 7800], [0, 20])
    frame = pd.DataFrame({"pump": ["a", "b"] * 4000, "air": air, "bearing": bearing})
    monitor = Monitor.bootstrap(frame[:5760], by="pump", inputs=["air"])
    monitor.observe(frame[5760:])
    alert = monitor.alert(monitor.alerts[0].id)
    curve = alert.trace.sensors["bearing"]
    assert alert.size > 0.9 * (curve.actual[-1] - curve.expected[-1]) / curve.band[-1]
    assert alert.severity == "critical"


def test_a_steady_worsening_says_when_it_will_reach_its_limit_and_a_step_does_not():
    def forecast(heat):
        monitor = seeded()
        monitor.configure(limits={"bearing": (None, 80)})
        monitor.observe(pump(9000, heat=heat)[SEED:5500])
        return monitor.alerts[0].sensors[0].forecast

    heat = np.clip(np.arange(9000) - 4000, 0, None) / 100
    reached = time(int(np.argmax(pump(9000, heat=heat).bearing > 80)))
    ahead = forecast(heat)
    assert (ahead.value, ahead.is_hard_limit) == (80, True)
    assert pd.Timestamp(ahead.earliest.time) <= reached <= pd.Timestamp(ahead.latest.time)
    assert forecast(10.0 * between(9000, 4000)) is None


def test_a_hard_limit_is_critical_whatever_was_called_normal():
    live = pump(9000, heat=30.0 * (between(9000, 4000, 4200) | between(9000, 6000, 6200)))
    monitor = seeded()
    for page in told(monitor.observe(live[SEED:5000]), "opened"):
        monitor.mark_normal(page["id"])
    unlimited = Monitor(monitor.parts())
    monitor.configure(limits={"bearing": (None, 60)})

    assert not told(unlimited.observe(live[5000:7000]), "opened")
    (page,) = told(monitor.observe(live[5000:7000]), "opened")
    assert (page["severity"], page["at"]["row"]) == ("critical", 1000)
    assert monitor.alert(page["id"]).sensors[0].limit == 60


@pytest.mark.parametrize(
    ("known", "moves", "taken_back"),
    [
        ({"inputs": ["air"]}, {"sun": 12.0}, {"inputs": {"air": False}}),
        ({"direction": {"bearing": "up"}}, {"heat": -10.0}, {"direction": {"bearing": None}}),
    ],
)
def test_what_the_engineer_knows_can_be_changed_while_it_runs(known, moves, taken_back):
    ramp = np.interp(np.arange(9000), [4000, 4200, 4400, 4600], [0, 1, 1, 0])
    live = pump(9000, **{name: size * ramp for name, size in moves.items()})[SEED:5000]
    monitor = seeded()
    monitor.configure(**known)
    monitor, other = Monitor(monitor.parts()), Monitor(monitor.parts())
    other.configure(**taken_back)

    assert not told(monitor.observe(live), "opened")
    assert told(other.observe(live), "opened")


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        ({"limits": {"baring": (None, 1)}}, "no sensor"),
        ({"limits": {"bearing": (9, 1)}}, "lower one first"),
        ({"limits": {"bearing": 95}}, "limits"),
        ({"direction": {"bearing": "left"}}, "direction"),
        ({"inputs": ["air", "flow", "pressure", "bearing"]}, "none could page"),
    ],
)
def test_knowledge_that_makes_no_sense_is_refused(known, cause):
    monitor = seeded()
    with pytest.raises(SkelError, match=cause):
        monitor.configure(**known)
    assert monitor.parts() == _seeded()


def test_in_a_silence_nothing_pages_and_nothing_is_learnt():
    def after(head):
        monitor, live = seeded(), pump(9000, head=head * between(9000, 4000, 5000))
        monitor.silence(time(3990), time(5010), why="overhaul")
        outcome = monitor.observe(live[SEED:6000])
        assert not told(outcome, "opened")
        assert len(outcome.decisions) == 3000
        return monitor.parts()

    assert after(-3.0) == after(0.0)


def test_a_cancelled_silence_hides_nothing():
    monitor = seeded()
    (event,) = monitor.silence(time(3990), time(5010))
    monitor.unsilence(event["silence"])
    assert told(monitor.observe(pump(9000, head=-3.0 * between(9000, 4000))[SEED:4100]), "opened")


def test_a_machine_that_comes_back_from_a_gap_at_another_load_does_not_page():
    live, monitor = pump(9000), seeded()
    low = SEED + 500 + int(live.bearing[SEED + 500 : 5000].argmin())
    high = 6000 + int(live.bearing[6000:8000].argmax())
    assert not told(monitor.observe(pd.concat([live[SEED:low], live[high:]])), "opened")


def test_every_reading_has_its_expected_value_and_band_on_request():
    live = pump(9000, heat=10.0 * between(9000, 5000))[SEED:5500]
    outcome = seeded().observe(live, explain=True)

    inside = live.bearing.between(outcome.low.bearing, outcome.high.bearing)
    assert inside[:2000].mean() > 0.99
    assert not inside[-400:].any()
    assert (live.bearing - outcome.expected.bearing)[-400:].mean() == pytest.approx(10, abs=1)
    assert outcome.decisions.equals(seeded().observe(live).decisions)


PUMPS = "abcd"


def fleet(**heads):
    tables = (pump(1500, n, head=heads.get(p, 0.0)).assign(pump=p) for n, p in enumerate(PUMPS))
    return pd.concat(tables).sort_values("time", kind="stable", ignore_index=True)


@functools.cache
def _fleet_seeded():
    return Monitor.bootstrap(fleet()[: 4 * 1000], by="pump").parts()


@pytest.fixture
def cut():
    """The readings of a trouble that pumps a, b and c have together, and d much later."""
    together, later = -2.0 * between(1500, 1100), -2.0 * between(1500, 1400)
    return fleet(a=together, b=together, c=together, d=later)[4 * 1000 :]


def incidents(pages):
    return {page["source"]: page["incident"] for page in pages}


def test_alike_alerts_that_open_together_are_one_incident_however_they_are_batched(cut):
    found = incidents(told(Monitor(_fleet_seeded()).observe(cut), "opened"))
    assert found["a"] == found["b"] == found["c"] != found["d"]

    monitor, pages = Monitor(_fleet_seeded()), []
    for start in range(0, len(cut), 101):
        pages += told(monitor.observe(cut[start : start + 101]), "opened")
        monitor = Monitor(monitor.parts())
    assert incidents(pages) == found


def test_unlike_alerts_that_open_together_are_incidents_of_their_own():
    live = fleet(a=-2.0 * between(1500, 1100), b=2.0 * between(1500, 1100))[4 * 1000 :]
    found = incidents(told(Monitor(_fleet_seeded()).observe(live), "opened"))
    assert found["a"] != found["b"]


@pytest.mark.parametrize(("alone", "still_open"), [(False, {"d"}), (True, {"b", "c", "d"})])
def test_an_answer_to_one_alert_is_an_answer_to_its_incident(cut, alone, still_open):
    monitor = Monitor(_fleet_seeded())
    monitor.observe(cut)
    monitor.mark_normal("a/alert-1", alone=alone)
    assert {alert.source for alert in monitor.alerts if alert.is_open} == still_open


def test_monitors_that_do_not_talk_find_the_same_incident_and_share_its_answer(cut):
    whole = Monitor(_fleet_seeded())
    first = joining.share(whole, lambda name: name == "a", "p0/")
    second = joining.share(whole, lambda name: name in ("b", "c"), "p1/")
    pages = told(first.observe(cut[cut.pump == "a"]), "opened")
    pages += told(second.observe(cut[cut.pump.isin(["b", "c"])]), "opened")
    assert len(set(incidents(pages).values())) == 1

    for command in first.apply(c.MarkNormal(pages[0]["id"])).forward:
        second.apply(command)
    assert not any(alert.is_open for alert in second.alerts)


def test_an_alert_is_shown_however_long_its_sensor_has_been_absent():
    monitor, table = seeded(), pump(9000, heat=10.0 * between(9000, 4000))
    monitor.observe(table[SEED:4130])

    for start in range(4130, 4700, 30):
        monitor.observe(table[start : start + 30].assign(bearing=np.nan))
        assert monitor.alerts[0].sensors[0].forecast is None
