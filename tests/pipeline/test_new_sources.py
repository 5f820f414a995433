"""A source with no normal of its own is judged by the fleet's, until it has learnt one."""

import numpy as np
import pytest

from stream_skel import Monitor
from tests.pipeline.streams import (
    LEAK,
    alike,
    clock,
    fleet,
    joined,
    leak_pages,
    name_leak,
    noise,
    pages,
    told,
)


def test_each_source_has_its_own_normal_and_its_own_alert():
    outcome = fleet().observe(noise(200, 2, pump=["a", "b"] * 100))

    assert [source for source, _ in pages(outcome)] == ["b"]
    assert not outcome.decisions.alerting[::2].any()
    assert outcome.decisions.alerting[21::2].all()


@pytest.mark.parametrize("levels", [(0,), (0, 50), (0, 30, -20, 10)])
def test_where_sources_differ_a_new_one_may_too_and_it_learns_its_own_normal(levels):
    live = joined(noise(400, 2, -45), noise(100, 3, -25)).assign(pump="new")

    outcome = fleet(levels, warmup=200).observe(live)

    said = [(event["event"], event["at"]["row"]) for event in told(outcome, "warming", "ready")]
    assert said == [("warming", 0), ("ready", 199)]
    assert (outcome.decisions.label[:400] == "ok").mean() > 0.95
    assert not outcome.decisions.alerting[:400].any()
    assert outcome.decisions.alerting[420:].all()


def test_readings_that_are_taken_as_normal_are_given_to_no_proposal():
    monitor = Monitor.bootstrap(noise(300, pump="a"), by="pump")
    monitor.rebaseline()

    for pump in "ab":
        decisions = monitor.observe(noise(300, 1, 40, pump=pump)).decisions
        assert set(zip(decisions.status, decisions.novelty, strict=True)) == {("unknown", 0.0)}


def test_a_new_source_pages_for_the_sensor_on_which_the_fleet_agrees():
    monitor = fleet(((0, 0, 0), (0, 30, 9), (0, -20, 40)))

    assert not pages(monitor.observe(noise(300, 1, (0, 50, -9), pump="healthy")))
    (page,) = told(monitor.observe(noise(50, 2, (-9, 50, -9), pump="faulty")), "opened")

    assert (page["source"], next(iter(page["features"]))) == ("faulty", "flow")


def test_a_level_far_from_all_of_a_differing_fleet_pages():
    monitor = fleet((0, 3, -3, 5, -5, 1))
    assert not pages(monitor.observe(noise(100, 1, 9, pump="near")))
    assert pages(monitor.observe(noise(100, 1, (90, 0, 0), pump="far"))) == [("far", None)]


def test_a_word_that_each_source_has_to_itself_is_not_strange_in_a_new_one():
    seed = joined(*(noise(300, i, pump=name, hall=f"hall {name}") for i, name in enumerate("abc")))
    monitor = Monitor.bootstrap(seed, by="pump")

    assert monitor.settings.categories == ("hall",)
    assert not pages(monitor.observe(noise(300, 9, pump="d", hall="hall d")))


@pytest.mark.parametrize("levels", [(0,), (0, 0, 0, 0)])
def test_a_named_fault_is_not_learnt_as_a_new_sources_normal(levels):
    monitor = fleet(levels, warmup=100)
    name_leak(monitor, pump="a")

    faulty = monitor.observe(noise(1_000, 1, LEAK, pump="new"))
    repaired = monitor.observe(noise(400, 2, pump="new"))

    assert [monitor.alert(page["id"]).label for page in told(faulty, "opened")] == ["leak"]
    assert faulty.decisions.alerting[50:].all()
    assert [event["event"] for event in told(repaired, "resolved", "ready")] == [
        "resolved",
        "ready",
    ]
    assert leak_pages(monitor, pump="new") == ["leak"]
    assert [alert.id for alert in monitor.alerts if alert.source == "new"] == [
        "new/alert-2",
        "new/alert-1",
    ]


def test_a_fault_that_the_seed_named_pages_on_a_new_source():
    healthy = [noise(300, i, pump=name, mode="ok") for i, name in enumerate("abc")]
    seed = joined(*healthy, noise(60, 7, LEAK, pump="a", mode="leak"))
    monitor = Monitor.bootstrap(seed, by="pump", label="mode", normal="ok")

    assert pages(monitor.observe(noise(50, 8, LEAK, pump="new"))) == [("new", "leak")]
    assert told(monitor.observe(noise(600, 9, pump="warm")), "ready")
    assert leak_pages(monitor, pump="warm") == ["leak"]


@pytest.mark.parametrize("answer", ["mark_normal", "rebaseline"])
def test_a_healthy_source_that_is_unlike_its_fleet_pages_once_and_then_learns(answer):
    monitor = alike(warmup=100)
    (page,) = told(monitor.observe(noise(300, 1, 20, pump="odd")), "opened")

    monitor.mark_normal(page["id"]) if answer == "mark_normal" else monitor.rebaseline(source="odd")
    outcome = monitor.observe(noise(600, 2, 20, pump="odd"))

    assert (len(told(outcome, "ready")), pages(outcome)) == (1, [])
    assert leak_pages(monitor, 20, pump="odd")


@pytest.mark.parametrize("fault", [(40, 0, 0), (10, 20, 0)])
def test_a_new_sources_false_page_hides_no_worse_or_other_fault(fault):
    monitor = alike()
    (page,) = told(monitor.observe(noise(60, 1, (10, 0, 0), pump="odd")), "opened")
    monitor.mark_normal(page["id"])

    outcome = monitor.observe(noise(900, 2, fault, pump="odd"))

    assert (len(pages(outcome)), told(outcome, "ready")) == (1, [])


def test_a_late_answer_to_a_new_sources_false_page_leaves_a_worse_alert_open():
    monitor = alike()
    spells = [noise(60, i, (flow, 0, 0), pump="odd") for i, flow in enumerate((10, 0, 0, 40))]
    first, second = told(monitor.observe(joined(*spells)), "opened")

    monitor.mark_normal(first["id"])
    monitor.observe(noise(900, 5, (40, 0, 0), pump="odd"))

    assert monitor.alert(second["id"]).is_open
    assert monitor.alert(second["id"]).sensors[0].name == "flow"


def test_closing_a_new_sources_alert_excuses_where_it_stands_and_not_the_fault():
    monitor = alike()
    spells = [noise(60, i, (flow, 0, 0), pump="odd") for i, flow in enumerate((40, 10))]
    (page,) = told(monitor.observe(joined(*spells)), "opened")

    monitor.close(page["id"])

    assert not pages(monitor.observe(noise(100, 3, (10, 0, 0), pump="odd")))
    assert pages(monitor.observe(noise(100, 4, (40, 0, 0), pump="odd")))


def test_closing_one_new_sources_alert_makes_no_other_ones_fault_a_healthy_class():
    monitor = alike()
    (page,) = told(monitor.observe(noise(60, 1, (10, 0, 0), pump="odd")), "opened")
    monitor.observe(noise(100, 2, LEAK, pump="leaky"))

    monitor.close(page["id"])

    assert "known" not in set(monitor.observe(noise(50, 3, LEAK, pump="leaky")).decisions.status)


def test_a_source_with_a_short_seed_goes_on_warming_live():
    monitor = Monitor.bootstrap(noise(200, pump=["a"] * 190 + ["b"] * 10), by="pump", warmup=50)

    (ready,) = told(monitor.observe(noise(60, 1, pump="b")), "ready")

    assert (ready["at"]["row"], ready["readings"]) == (39, 50)


def test_past_the_cap_a_new_source_stays_on_the_shared_model_and_still_pages():
    monitor = alike(max_sources=4, warmup=50)

    outcome = monitor.observe(joined(noise(500, 1), noise(50, 2, LEAK)).assign(pump="e"))

    assert (told(outcome, "ready"), pages(outcome)) == ([], [("e", None)])
    assert np.mean(outcome.decisions.status[:500] == "known") > 0.95


def test_rebaselining_the_fleet_relearns_what_is_expected_of_a_new_source():
    monitor = alike()

    monitor.rebaseline(joined(*(noise(300, i, 20, pump=name) for i, name in enumerate("abcd"))))

    assert not pages(monitor.observe(noise(200, 7, 20, pump="e")))
    assert pages(monitor.observe(noise(200, 8, pump="f"))) == [("f", None)]


def test_a_new_source_in_long_form_warms_up_on_whole_readings():
    def long_form(n, seed, pump, shift=0):
        wide = noise(n, seed, shift, pump=pump, time=clock(n))
        return wide.melt(["time", "pump"], var_name="tag").sort_values("time", kind="stable")

    seed = joined(*(long_form(300, i, name) for i, name in enumerate("abc")))
    monitor = Monitor.bootstrap(seed, by="pump", warmup=100)
    live = long_form(400, 7, "new")

    monitor.observe(live[:100])
    outcome = Monitor(monitor.parts()).observe(live[100:])

    (ready,) = told(outcome, "ready")
    assert (ready["at"]["row"], ready["readings"], pages(outcome)) == (199, 100, [])
    assert pages(monitor.observe(long_form(50, 8, "bad", LEAK))) == [("bad", None)]
