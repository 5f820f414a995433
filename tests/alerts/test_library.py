import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.library.answers import Said
from stream_skel.pipeline.library.faults import Library
from stream_skel.pipeline.library.lessons import Example, Lessons
from stream_skel.pipeline.library.signature import SUMMARY, Sample, signature, summarise
from stream_skel.pipeline.library.tuning import TUNING
from tests.alerts import scripted
from tests.alerts.plant import Plant, seed


@pytest.fixture
def plant():
    """A fleet in which a leak has been named on pump a."""
    plant = Plant(by=True)
    plant.play(200)
    plant.monitor.mark_fault(plant.incident(pressure=-10, flow=5).id, "leak")
    return plant


def names(monitor):
    return [fault.name for fault in monitor.apply(c.ListFaults()).faults]


@pytest.mark.parametrize("size", [0.6, 1, 4])
def test_a_name_holds_on_another_source_at_another_size(plant, size):
    (page,) = plant.play(100, "b", pressure=-10 * size, flow=5 * size)

    assert page["class"] == plant.monitor.alert(page["id"]).label == "leak"
    assert (plant.outcome.decisions["label"][10:] == "leak").mean() > 0.95


@pytest.mark.parametrize(
    "moves",
    [
        {"pressure": 10, "flow": -5},
        {"pressure": -10, "flow": 5, "current": 20, "vibration": 9},
        {"current": 10},
        {"pressure": -10, "flow": -10},
    ],
)
@pytest.mark.parametrize("pump", "ab")
def test_a_new_kind_of_trouble_gets_no_old_name(plant, pump, moves):
    assert plant.incident(pump, **moves).label != "leak"


@pytest.mark.parametrize(("shift", "noise"), [(4, 3), (10, 3), (4, 8), (10, 8)])
def test_a_shift_and_a_rise_of_noise_in_one_sensor_are_two_faults(plant, shift, noise):
    plant.monitor.mark_fault(plant.incident(vibration=shift).id, "offset")

    assert plant.incident("b", vibration=plant.rng.normal(0, noise, 150)).label != "offset"


def test_a_fault_that_is_only_somewhat_like_a_named_one_is_offered_the_name(plant):
    plant.monitor.mark_fault(plant.incident(current=10).id, "short")
    plant.monitor.mark_fault(plant.incident(vibration=10).id, "bearing")

    alert = plant.incident("b", pressure=-10, flow=5, current=15)

    assert alert.label not in names(plant.monitor)
    assert alert.likeliest == ["leak", "short"]
    plant.monitor.mark_fault(alert.id, "burst")
    assert plant.monitor.alert(alert.id).likeliest == []


def test_of_two_names_for_the_same_look_none_is_claimed_until_one_is_commoner(plant):
    plant.monitor.mark_fault(plant.incident(pressure=-10, flow=5).id, "twin")

    alert = plant.incident("b", pressure=-10, flow=5)

    assert alert.label not in names(plant.monitor)
    assert sorted(alert.likeliest) == ["leak", "twin"]
    plant.monitor.mark_fault(alert.id, "twin")
    assert plant.incident(pressure=-10, flow=5).label == "twin"


@pytest.mark.parametrize(
    ("sensor", "flow", "label"),
    [("pressure", 1.1, "leak"), ("pressure", 3, None), ("current", 1.1, None)],
)
def test_a_faults_class_names_an_alert_unless_that_is_unlike_its_examples(sensor, flow, label):
    alerts = scripted.stage()
    examples = [
        Example("m", name, name, [{each: (2.0, 2.0, 2.0, 0.0)}], is_rough=False)
        for name, each in [("leak", "pressure"), ("short", "current")]
    ]
    alerts.context.library.add([Said("answer-1", "fault", "", 1, examples=examples)])

    moves = {sensor: [(100, 200, 3)], "flow": [(100, 200, flow)]}
    scripted.play(alerts, scripted.departures(200, **moves), labels=["leak"] * 200)

    entry = alerts.ledger.open[0].entry
    assert (alerts.ledger.library_name(entry), alerts.ledger.label(entry)) == (None, label)


def test_a_faults_class_does_not_name_an_alert_that_is_like_no_example():
    alerts = scripted.stage()
    example = Example("m", "a", "leak", [{"flow": (2.0, 2.0, 2.0, 0.0)}], is_rough=False)
    alerts.context.library.add([Said("answer-1", "fault", "", 1, examples=[example])])

    scripted.play(alerts, scripted.departures(200, current=[(100, 200, 3)]), labels=["leak"] * 200)

    assert alerts.ledger.label(alerts.ledger.open[0].entry) is None


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.parametrize(
    ("move", "is_noisier"),
    [
        (np.repeat([0, 10], 48), False),
        (np.linspace(0, 20, 96), False),
        (np.random.default_rng(1).normal(0, 8, 96), True),
        (4 * np.sin(np.arange(96) / 4), True),
    ],
    ids=["step", "ramp", "noise", "hunting"],
)
def test_only_noise_counts_as_noise_however_seldom_a_sensor_reports(move, is_noisier, every):
    actual = np.full((96, 1), np.nan)
    actual[::every, 0] = (move + np.random.default_rng(0).normal(0, 1, 96))[::every]
    during, before = Sample(actual, 0 * actual, actual / 3), np.zeros((*SUMMARY, 1))

    *_, noise = signature(during, before, np.ones((2, 1)), ["flow"])["flow"]

    assert (noise > 1) == is_noisier


@pytest.mark.parametrize(
    ("earlier", "later", "limit", "offset"),
    [
        ((3, 0), (3, 0), 5, 0),
        ((3, 0), (6, 3), 5, 0),
        ((0, 0), (0, -3), 5, 0),
        ((0, 0), (1, -2), 5, 1),
        ((0, 0), (3, 0), 5, 3),
        ((2.8, 0), (3, 0), 2.9, 3),
        ((0, 0), (0, -3), 2.9, 3),
    ],
    ids=[
        "was off already",
        "is as far off at another load",
        "only its expected value moved",
        "mainly its expected value moved",
        "moved within its limits",
        "crept out of its limits",
        "stood still and so left its limits",
    ],
)
def test_a_sensor_inside_its_limits_counts_only_by_its_own_new_move(earlier, later, limit, offset):
    def steady(actual, expected):
        values = actual, expected, (actual - expected) / limit
        return Sample(*(np.full((40, 1), float(value)) for value in values))

    found = signature(steady(*later), summarise(steady(*earlier)), np.ones((2, 1)), ["flow"])

    counted = found["flow"][1] if found else 0
    assert counted == pytest.approx(np.log1p(max(offset - TUNING.chance, 0)), abs=0.001)


@pytest.mark.parametrize(
    ("sensors", "second", "is_rough", "name"),
    [
        (4, 0.7, False, "leak"),
        (4, 1.3, False, None),
        (4, 1.3, True, "leak"),
        (40, 1.45, False, "leak"),
        (400, 2, False, None),
    ],
)
def test_a_name_needs_a_closer_likeness_among_few_sensors(sensors, second, is_rough, name):
    names, library = [f"s{n}" for n in range(sensors)], Library()
    example = Example("m", "a", "leak", [{"s0": (0.0, 3.0, 0.0, 0.0)}], is_rough)
    library.add([Said("answer-1", "fault", "", 1, examples=[example])])

    found = library.search([{"s0": (0.0, 3.0, 0.0, 0.0), "s1": (0.0, second, 0.0, 0.0)}], names)

    assert (found.sure, found.offered) == (name, ["leak"])


def test_a_slight_departure_is_not_taken_for_a_wild_one(plant):
    plant.monitor.mark_fault(plant.incident(current=100_000).id, "broken wire")

    alert = plant.incident("b", current=4)

    assert (alert.label == "broken wire", alert.likeliest) == (False, ["broken wire"])


@pytest.mark.parametrize(
    ("first", "again"),
    [([-8] * 150, [-8] * 150), ([8] * 25 + [-8] * 125, [-8] * 12)],
    ids=["as before", "briefly, as it was late in the first"],
)
def test_a_name_holds_wherever_another_sensor_has_wandered(first, again):
    rng = np.random.default_rng(0)

    def readings(n, heat, pressure=0):
        walk = np.linspace(*heat, n) + rng.normal(0, 0.1, n)
        return pd.DataFrame({"heat": walk, "pressure": rng.normal(pressure, 1, n)})

    start = readings(1000, (0, 0))
    start["heat"] += rng.normal(0, 0.1, 1000).cumsum()
    monitor, heat = Monitor.bootstrap(start), start["heat"].iloc[-1]
    for moved, fault in [(6, first), (-6, again)]:
        monitor.observe(readings(2000, (heat, heat := start["heat"].mean() + moved)))
        monitor.observe(readings(len(fault), (heat, heat), pressure=fault))
        if not monitor.faults:
            monitor.mark_fault(monitor.alerts[0].id, "leak")

    assert [alert.label for alert in monitor.alerts] == ["leak", "leak"]


def test_a_name_holds_where_the_fault_is_in_one_reading_of_twenty(plant):
    faulty = plant.rng.random(1000) < 0.05

    pages = plant.play(1000, "b", pressure=-10 * faulty, flow=5 * faulty)

    assert plant.monitor.alert(pages[-1]["id"]).label == "leak"


def test_a_fault_in_short_spells_is_named_on_the_page_itself(plant):
    spells = -10.0 * (np.arange(150) % 24 < 10)
    plant.monitor.mark_fault(plant.incident(current=spells).id, "arc")

    assert plant.play(150, "b", current=spells)[0]["class"] == "arc"


def test_a_second_fault_does_not_take_the_name_of_the_first(plant):
    (first,) = plant.play(1000, pressure=-10, flow=5)

    (second,) = plant.play(200, pressure=-10, flow=5, vibration=8)

    assert plant.monitor.alert(first["id"]).label == "leak"
    assert plant.monitor.alert(second["id"]).label != "leak"


def test_an_alert_that_is_open_elsewhere_takes_the_name_with_no_page(plant):
    (here,), (there,) = plant.play(300, current=9), plant.play(300, "b", current=9)

    plant.monitor.mark_fault(here["id"], "short")

    assert plant.monitor.alert(there["id"]).label == "short"
    plant.play(1, "b", current=9)
    assert [(e["event"], e["class"]) for e in plant.outcome.events] == [("named", "short")]


def test_a_name_outlives_a_recalibration_and_a_new_sensor(plant):
    def recalibrated(n, **moves):
        table = plant.readings(n, **moves).assign(oil=plant.rng.normal(70, 1, n))
        return table.assign(pressure=1000 * table["pressure"] + 1e9)

    plant.monitor.rebaseline(recalibrated(600))

    assert not plant.observe(recalibrated(300))
    (page,) = plant.observe(recalibrated(100, pressure=-10, flow=5))
    assert plant.monitor.alert(page["id"]).label == "leak"


def test_the_library_is_exported_to_a_model_with_its_sensors_in_another_order(plant):
    library, other = plant.monitor.apply(c.ExportFaults()).library, Plant()
    other.monitor = Monitor.bootstrap(seed(False).iloc[:, ::-1])

    other.monitor.apply(c.ImportFaults(library))

    assert other.incident(pressure=-10, flow=5).label == "leak"


def test_what_is_forwarded_teaches_and_unteaches_another_monitor(plant):
    other, alert = Plant(by=True).monitor, plant.incident(current=9)

    for command, left in [(c.MarkFault(alert.id, "short"), ["short"]), (c.Undo(alert.id), [])]:
        for forwarded in 2 * plant.monitor.apply(command).forward:
            other.apply(forwarded)
        assert names(other) == left


def test_accepting_and_renaming_a_class_teach_the_fleet(plant):
    (page,) = plant.play(400, current=9)
    proposal = plant.monitor.alert(page["id"]).label

    plant.monitor.apply(c.Accept(proposal, "short", source="a"))
    assert plant.incident("b", current=9).label == "short"

    plant.monitor.apply(c.Rename("short", "arc", source="a"))
    assert [alert.label for alert in plant.monitor.alerts[:2]] == ["arc", "arc"]

    plant.monitor.apply(c.Forget("arc", source="a"))
    assert names(plant.monitor) == ["leak"]


def test_a_new_bootstrap_inherits_names_and_alerts_that_can_still_be_answered(plant):
    (page,) = plant.play(100, current=9)

    plant.monitor = Monitor.bootstrap(seed(True)[100:], by="pump", inherit=plant.monitor)

    plant.monitor.mark_fault(page["id"], "short")
    assert not plant.monitor.alert(page["id"]).is_open
    alert = plant.incident(pressure=-10, flow=5)
    assert (alert.id, alert.label) == ("a/alert-3", "leak")
    assert plant.incident("b", current=9).label == "short"


def test_a_fault_is_renamed_and_forgotten(plant):
    plant.monitor.apply(c.RenameFault("leak", "seal"))
    assert plant.incident(pressure=-10, flow=5).label == "seal"

    plant.monitor.apply(c.ForgetFault("leak"))

    assert plant.incident(pressure=-10, flow=5).label not in ("leak", "seal")
    assert "no fault 'seal'" in plant.monitor.apply(c.ForgetFault("seal")).error


def test_the_library_is_bounded():
    library, changes = Library(), {"flow": (1.0, 1.0, 1.0, 0.0)}
    for n in np.arange(100).tolist():
        library.learn(Lessons(examples=[Example("m", f"alert-{n}", "leak", [changes])]))

    assert len(library.describe("leak").examples) == TUNING.examples
    with pytest.raises(ValueError, match="over its limit"):
        library.check_room(list(range(TUNING.faults)))
