import numpy as np
import pytest

from stream_skel import storage
from stream_skel.pipeline.alerts.tuning import TUNING
from tests.alerts.scripted import departures, pages, play, stage, stretch, surge


def test_a_fault_is_one_episode_with_its_values():
    events, alerting = play(stage("p1"), departures(600, pressure=[(100, 300, -4)]))

    (opened_at, opened), (resolved_at, resolved) = events
    assert (opened_at, resolved_at) == (100, 300 + TUNING.first_hold)
    assert (opened.id, resolved.id) == ("p1/alert-1", "p1/alert-1")
    assert opened.message.endswith(
        "unknown readings; to blame: pressure is 38, expected 50 (level)"
    )
    assert (opened.sensors[0].actual, opened.sensors[0].expected) == (38, 50)
    assert np.flatnonzero(alerting).tolist() == list(range(opened_at, resolved_at))
    assert resolved.readings == alerting.sum()


def test_a_sensor_that_follows_soon_is_part_of_the_incident():
    table = departures(900, pressure=[(100, 800, 2)], flow=[(150, 800, 5)])

    events, _ = play(stage(), table)

    assert [list(event.features) for _, event in events] == [["pressure"], ["flow", "pressure"]]


def test_a_sensor_that_was_creeping_since_the_incident_began_is_part_of_it():
    table = departures(2000, pressure=[(100, 2000, 4)])
    table[100:, 0] = np.linspace(0.5, 1.2, 1900)

    assert pages(table) == [(100, ["pressure"])]


def test_a_worsening_incident_takes_in_what_creeps_up_but_not_what_leaps():
    table = departures(4000, pressure=[(100, 4000, np.linspace(1.1, 9, 3900))])
    table[1000:, 0], table[3000:, 2] = np.linspace(0, 3, 3000), 4

    assert pages(table) == [(100, ["pressure"]), (3000, ["current"])]


@pytest.mark.parametrize("size", [5.0, np.linspace(0, 2, 1000)])
def test_a_later_trouble_in_another_sensor_pages_and_blames_what_is_new(size):
    table = departures(2000, pressure=[(100, 2000, 4)], flow=[(1000, 2000, size)])

    assert [blamed for _, blamed in pages(table)] == [["pressure"], ["flow"]]


def test_a_sensor_that_recovered_long_ago_pages_again_under_the_same_alert():
    table = departures(3000, pressure=[(100, 3000, 4)], flow=[(110, 200, 2), (2000, 3000, 2)])

    assert pages(table) == [(100, ["pressure"]), (2000, ["flow"])]


def test_an_alert_that_waits_for_a_relapse_takes_in_no_other_sensor():
    table = departures(400, pressure=[(100, 130, 4)], flow=[(135, 300, 4)])

    assert pages(table) == [(100, ["pressure"]), (135, ["flow"])]


@pytest.mark.parametrize("later, count", [(130, 1), (150, 2)])
def test_nor_does_one_whose_sensors_are_within_their_limits_but_not_known_to_be_back(later, count):
    alerts = stage()
    made = stretch(departures(300, pressure=[(100, 120, 4)], flow=[(later, 300, 4)]))
    made.trouble[100:, 1] = 1

    alerts.process(made)

    assert [event.kind for _, event in made.told] == ["opened"] * count
    if count == 2:  # and the earlier trouble is no part of the normal that it is set against
        assert list(alerts.ledger.open[-1].entry.sure_signatures()[-1]) == ["flow"]


def test_a_sensor_that_relapses_stays_in_its_alert_unless_it_is_far_worse():
    table = departures(3000, pressure=[(100, 3000, 4)], flow=[(110, 200, 2), (800, 900, 3)])
    table[1500:, 0] = 20

    assert pages(table) == [(100, ["pressure"]), (1501, ["flow"])]


def test_a_sensor_that_moved_at_the_start_belongs_to_the_alert_when_it_passes_its_limit():
    table = departures(900, pressure=[(100, 900, 2)], flow=[(100, 300, 0.9), (600, 900, 1.5)])

    assert pages(table) == [(100, ["pressure"])]


def test_an_incident_in_more_sensors_takes_longer_to_spread():
    spans = {"pressure": [(100, 900, 4)], "flow": [(200, 900, 2)]}

    assert len(pages(departures(900, **spans))) == 2
    assert len(pages(departures(900, **spans, current=[(100, 900, 4)]))) == 1


def test_a_leap_in_a_blamed_sensor_pages_but_steady_worsening_does_not():
    leap = departures(2000, pressure=[(100, 2000, 1.2), (1000, 2000, 9)])
    ramp = departures(9000, pressure=[(100, 9000, np.linspace(1.01, 60, 8900))])

    assert [row for row, _ in pages(leap)] == [100, 1000]
    assert [row for row, _ in pages(ramp)] == [100]


def test_a_sensor_that_changes_sides_pages_once_more():
    table = departures(4000)
    table[100:, 1] = np.where(np.arange(3900) // 500 % 2, 4, -4)

    assert [row // 100 for row, _ in pages(table)] == [1, 6]


def test_each_of_two_alerts_resolves_with_its_own_sensors():
    table = departures(2000, pressure=[(100, 1500, 4)], flow=[(1000, 1200, 4)])

    events, alerting = play(stage(), table)

    assert [event.id[-1] + event.kind[0] for _, event in events] == ["1o", "2o", "2r", "1r"]
    assert alerting[100:1500].all()


@pytest.mark.parametrize(("period", "count"), [(20, 1), (70, 2), (180, 3)])
def test_a_fault_that_comes_and_goes_settles_into_one_episode(period, count):
    table = departures(10_000)
    table[np.arange(10_000) % period < 10, 1] = 4

    assert len(pages(table)) == count


def test_a_surge_of_the_same_trouble_is_no_second_page_but_holds_the_alert_open():
    table = departures(2000, flow=[(100, 900, 4)])

    events, _ = play(stage(), table, [surge(600, 1), surge(1500, 1, on=False)])

    assert [row for row, _ in events] == [100, 1500 + TUNING.first_hold]


def test_a_second_surge_in_other_features_has_its_own_alert_and_class():
    surges = [surge(100, 1), surge(200, 1, label="new-1"), surge(900, 2, True, "scan", "current")]
    alerts = stage()

    events, _ = play(alerts, departures(1000), surges)

    assert [(event.kind, event.label) for _, event in events] == [
        ("opened", None),
        ("opened", "scan"),
    ]
    assert dict(alerts.describe()) == {"alerts": {"alert-1": "new-1", "alert-2": "scan"}}


def test_a_surge_of_unknown_readings_that_joins_leaves_the_alert_its_class():
    alerts = stage()

    play(alerts, departures(300), [surge(100, 1, label="scan"), surge(120, 2)])

    assert dict(alerts.describe()) == {"alerts": {"alert-1": "scan"}}


def test_a_few_stray_readings_of_a_class_do_not_name_an_alert():
    labels = [None] * 390 + ["leak"] * 10 + [None] * 100

    events, _ = play(stage(), departures(500, flow=[(100, 400, 4)]), labels=labels)

    assert events[-1][1].label is None


def test_while_a_source_warms_up_only_a_named_class_pages():
    table = departures(300, flow=[(100, 300, 4)])

    events, _ = play(stage(), table, labels=["new-1"] * 200 + ["leak"] * 100, warming=True)

    assert [(row, event.id, event.label) for row, event in events] == [(200, "alert-1", "leak")]


@pytest.mark.parametrize("seed", range(3))
def test_batches_and_restarts_change_nothing(seed):
    rng = np.random.default_rng(seed)
    table = np.repeat(rng.standard_t(2, (30, 3)) * 0.3, 100, axis=0) + rng.normal(0, 0.1, (3000, 3))
    table[rng.random(table.shape) < 0.01] = np.nan
    surges = [surge(500, 1), surge(700, 1, on=False), surge(2000, 2, feature="current")]
    whole, cut, told = stage(), stage(), []

    events, _ = play(whole, table, surges)
    for part in np.array_split(table, 7):
        told += play(cut, part, surges, step=13)[0]
        state, cut = storage.encode(cut.to_state()), stage()
        cut.restore(storage.decode(state, "the state"), cut.version)

    assert len(events) > 4
    assert told == events
    assert storage.encode(cut.to_state()) == storage.encode(whole.to_state())


def test_a_sensor_that_a_surge_mainly_blames_is_no_second_page_when_its_own_trouble_shows():
    assert pages(departures(900, flow=[(600, 900, 2)]), [surge(100, 1)]) == [(100, ["flow"])]


@pytest.mark.parametrize("strange, trouble", [(3, "level"), (1, "rate")])
def test_a_surge_of_nothing_but_strange_readings_is_a_change_of_level(strange, trouble):
    made = stretch(departures(101), surges=[surge(100, 1)._replace(values={"flow": (58, 50)})])
    made.flagged[-strange:] = True

    stage().process(made)

    assert [event.sensors[0].trouble for _, event in made.told] == [trouble]


@pytest.mark.parametrize("related, size, count", [(1, 1.2, 1), (1, 3, 2), (0, 1.2, 2)])
def test_a_sensor_that_a_faulty_one_explains_is_no_second_page_while_it_is_slight(
    related, size, count
):
    made = stretch(departures(900, flow=[(100, 900, 4)], pressure=[(600, 900, size)]))
    made.related = np.full(3, related)

    stage().process(made)

    assert [event.kind for _, event in made.told].count("opened") == count


def test_an_alert_beside_another_has_the_signature_of_what_is_new():
    alerts = stage()

    play(alerts, departures(900, flow=[(100, 900, 4)], pressure=[(600, 900, 4)]))

    assert list(alerts.ledger.open[-1].entry.sure_signatures()[-1]) == ["pressure"]


def test_a_fault_that_shows_in_spells_has_the_signature_of_those_spells():
    steady, spells = stage(), stage()

    play(steady, departures(197, flow=[(100, 197, 4)]))
    play(spells, departures(197, flow=[(at, at + 5, 4) for at in range(100, 197, 12)]))

    latest = [each.ledger.open[0].entry.sure_signatures()[-1:] for each in (steady, spells)]
    assert latest[0] == latest[1]
