"""The commands on classes and sources, rebaselines, and a service's monitors."""

import msgspec
import numpy as np
import pytest

from stream_skel import SkelError
from stream_skel.pipeline import commands as c
from stream_skel.pipeline.joining import join, share
from tests.pipeline.streams import (
    LEAK,
    alike,
    differences,
    fleet,
    joined,
    leak_pages,
    name_leak,
    names,
    noise,
    pages,
    propose,
    single,
    told,
)


def classes(monitor, source=None):
    return [entry["name"] for entry in monitor.classes(source)]


def done(monitor, command):
    return monitor.do(msgspec.json.decode(msgspec.json.encode(command), type=c.AnyCommand))


def test_an_accepted_fault_alerts_under_its_name_until_its_flag_is_off():
    monitor = single()
    steps = [
        (c.Accept(propose(monitor), "leak"), "accepted", ["leak"]),
        (c.Rename("leak", "valve leak"), "renamed", ["valve leak"]),
        (c.Flag("leak", False), "unflagged", []),
        (c.Flag("valve leak", True), "flagged", ["valve leak"]),
    ]
    for command, kind, alerts in steps:
        assert done(monitor, command)[0]["event"] == kind
        assert leak_pages(monitor) == alerts


@pytest.mark.parametrize("wrong", [c.Merge("new-1", "ok"), c.Accept("new-1")])
def test_forget_undoes_a_wrong_merge_or_accept(wrong):
    monitor = single()
    propose(monitor)
    done(monitor, wrong)
    done(monitor, c.Flag("new-1", False))
    assert not leak_pages(monitor)

    done(monitor, c.Forget("new-1"))

    assert "ok" in classes(monitor)
    assert len(leak_pages(monitor)) == 1


def test_an_open_alert_follows_its_class_through_a_rename():
    monitor = single()
    monitor.observe(noise(600, 5, LEAK))
    done(monitor, c.Accept("new-1", "leak"))

    assert list(monitor.sources[0].alerts.values()) == ["leak"]


def test_a_light_sources_classes_are_those_of_the_shared_model():
    monitor = alike(shared=True)
    done(monitor, c.Accept(propose(monitor, pump="x"), "leak", source="x"))

    assert classes(monitor, "*") == classes(monitor, "x") == ["ok", "leak"]
    assert leak_pages(monitor, pump="y") == ["leak"]


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (c.Dismiss("new-9"), "no class 'new-9'"),
        (c.Rename("ok", "fine"), "Choose with `source`"),
        (c.Rebaseline(), "Choose with `source`"),
        (c.Rename("ok", "", source="a"), "empty"),
        (c.Rename("ok", "x" * 999, source="a"), "over the limit"),
        (c.List(source="z"), "no source 'z'"),
        (c.Rebaseline(b"no readings", source="a"), "readings"),
        (c.Dismiss("ok", source="a"), "'ok'"),
        (c.Retire(), "Name it"),
        (c.Retire(source="z"), "no source 'z'"),
    ],
)
def test_a_command_that_fails_says_why_and_changes_nothing(command, complaint):
    monitor = fleet()
    before = monitor.parts()

    result = monitor.apply(command)

    assert complaint in result.error
    assert not result.events
    assert not differences(monitor.parts(), before)


@pytest.mark.parametrize("source", ["a", "light"])
def test_retiring_a_source_resolves_its_alert_and_keeps_its_named_fault(source):
    monitor = alike()
    name_leak(monitor, pump=source)
    monitor.observe(noise(50, 1, LEAK, pump=source))

    events = monitor.retire(source, who="ada")

    assert [(e["event"], e["who"]) for e in events] == [("resolved", "ada"), ("retired", "ada")]
    assert source not in names(monitor)
    assert leak_pages(monitor, pump="b") == ["leak"]


@pytest.mark.parametrize("from_rows", [False, True])
def test_rebaseline_ends_the_alert_and_keeps_named_faults(from_rows):
    monitor, offset = fleet(), (0, 12, 0)
    done(monitor, c.Accept(propose(monitor, pump="a"), "leak"))
    assert monitor.observe(noise(300, 1, offset, pump="a")).decision.alerting

    events = monitor.rebaseline(noise(500, 2, offset) if from_rows else None, source="a")
    decisions = monitor.observe(noise(3_000, 3, offset, pump="a")).decisions

    assert [event["event"] for event in events] == ["resolved", "ready" if from_rows else "warming"]
    assert not decisions.alerting.any()
    assert np.mean(decisions.label[500:] == "ok") > 0.97
    assert classes(monitor, "a") == ["ok", "leak"]
    assert leak_pages(monitor, offset, pump="a") == ["leak"]


def test_a_named_fault_during_a_rebaseline_alerts_and_is_not_learnt_as_normal():
    monitor = single()
    name_leak(monitor)
    monitor.rebaseline()

    assert monitor.observe(noise(700, 1, LEAK)).decisions.alerting[20:].all()
    assert told(monitor.observe(noise(1_500, 2)), "ready")
    assert leak_pages(monitor) == ["leak"]


def test_a_rebaseline_takes_on_a_new_sensor_for_all_sources_and_keeps_an_absent_one():
    def with_oil(n, seed, shift=0, oil=0):
        return noise(n, seed, shift, oil=70 + oil + noise(n, seed + 99).flow)

    monitor = alike(warmup=100)
    monitor.observe(noise(40, 1, pump="new"))

    monitor.rebaseline(with_oil(400, 2).drop(columns="flow").assign(pump="a"))

    for pump in ("a", "b", "new"):
        assert not pages(monitor.observe(with_oil(600, 3).assign(pump=pump)))
        live = joined(with_oil(60, 4, oil=15), with_oil(300, 5), with_oil(60, 6, LEAK))
        opened = told(monitor.observe(live.assign(pump=pump)), "opened")
        assert [next(iter(page["features"])) for page in opened] == ["oil", "flow"]


def test_a_rebaseline_that_fails_for_one_source_changes_none():
    monitor = fleet(max_sources=2)
    before = monitor.parts()

    with pytest.raises(SkelError, match="5 usable readings in source 'b'"):
        monitor.rebaseline(noise(105, pump=["a"] * 100 + ["b"] * 5))
    with pytest.raises(SkelError, match="none of the model's sensors"):
        monitor.rebaseline(noise(100).add_prefix("other ").assign(pump="a"))
    with pytest.raises(SkelError, match="`max_sources`"):
        monitor.rebaseline(noise(200, pump=["a"] * 100 + ["c"] * 100, oil=noise(200, 1).flow))

    assert not differences(monitor.parts(), before)


def test_a_services_monitors_each_answer_for_their_own_sources_and_can_be_joined():
    whole = alike()
    whole.observe(noise(6, pump=["x", "y"] * 3))
    first = share(whole, lambda name: name in "abx", "p0/")
    second = share(whole, lambda name: name not in "abx", "p1/")
    assert name_leak(second, pump="c") == "p1/c/alert-1"
    first.observe(noise(50, 1, LEAK, pump="x"))

    answers = [m.apply(c.Rename("ok", "fine", source="a")) for m in (first, second)]
    again = join([first, second])

    assert [answer.concerned for answer in answers] == [True, False]
    assert c.combine(answers).error is None
    readings = {source.name: source.readings for source in again.sources if source.name != "*"}
    assert readings == {"a": 0, "b": 0, "c": 400, "d": 0, "x": 53, "y": 3}
    assert [alert.id for alert in again.alerts if alert.is_open] == ["p0/x/alert-1"]
    assert leak_pages(again, pump="b") == ["leak"]
