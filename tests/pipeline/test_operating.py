import msgspec
import numpy as np
import pytest

from stream_skel.pipeline import commands as c
from stream_skel.pipeline.joining import join
from stream_skel.pipeline.pipeline import Pipeline
from tests.pipeline.streams import LEAK, feed, fleet, kinds, noise, propose, single


def names(pipeline, source=None):
    return [entry["name"] for entry in pipeline.apply(c.List(source=source)).classes]


def done(pipeline, command):
    wired = msgspec.json.decode(msgspec.json.encode(command), type=c.Command)
    result = pipeline.apply(wired)
    assert result.error is None
    return result


def leak_alerts(pipeline, source=None):
    rows = np.vstack([noise(100, 8, LEAK), noise(100, 9)])
    return [event.label for event in kinds(feed(pipeline, rows, source), "opened")]


def test_an_accepted_fault_alerts_under_its_name_until_its_flag_is_off():
    pipeline = single()
    steps = [
        (c.Accept(propose(pipeline), "leak"), "accepted", ["leak"]),
        (c.Rename("leak", "valve leak"), "renamed", ["valve leak"]),
        (c.Flag("leak", False), "unflagged", []),
        (c.Flag("valve leak", True), "flagged", ["valve leak"]),
    ]
    for command, kind, alerts in steps:
        assert [event.kind for event in done(pipeline, command).events] == [kind]
        assert leak_alerts(pipeline) == alerts


@pytest.mark.parametrize("wrong", [c.Merge("new-1", "ok"), c.Accept("new-1")])
def test_forget_undoes_a_wrong_merge_or_accept(wrong):
    pipeline = single()
    propose(pipeline)
    done(pipeline, wrong)
    done(pipeline, c.Flag("new-1", False))
    assert not leak_alerts(pipeline)

    done(pipeline, c.Forget("new-1"))

    assert "ok" in names(pipeline)
    assert len(leak_alerts(pipeline)) == 1


def test_an_open_alert_follows_its_class_through_a_rename():
    pipeline = single()
    feed(pipeline, noise(600, 5, LEAK))
    done(pipeline, c.Accept("new-1", "leak"))

    assert pipeline.status()[0].alert_class == "leak"


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (c.Dismiss("new-9"), "no class 'new-9'"),
        (c.Rename("ok", "fine"), "Choose with --source"),
        (c.Rebaseline(), "Choose with --source"),
        (c.Rename("ok", "", source="a"), "empty"),
        (c.Rename("ok", "x" * 999, source="a"), "over the limit"),
        (c.List(source="z"), "no source 'z'"),
        (c.Rebaseline([[1.0, 2.0, 3.0]] * 5, source="a"), "needs 30"),
        (c.Rebaseline([[1.0]] * 50, source="a"), "3 columns"),
        (c.Dismiss("ok", source="a"), "'ok'"),
    ],
)
def test_a_command_that_fails_says_why_and_changes_nothing(command, complaint):
    pipeline = fleet()
    before = pipeline.parts()

    result = pipeline.apply(command)

    assert complaint in result.error
    assert not result.events
    assert pipeline.parts() == before


@pytest.mark.parametrize("from_rows", [False, True])
def test_rebaseline_ends_the_alert_and_keeps_named_faults(from_rows):
    pipeline, offset = fleet(), (0, 12, 0)
    done(pipeline, c.Accept(propose(pipeline, "a"), "leak"))
    assert feed(pipeline, noise(300, 1, offset), "a").alerting[-1]

    rows = noise(500, 2, offset).tolist() if from_rows else None
    told = done(pipeline, c.Rebaseline(rows, source="a")).events
    outcome = feed(pipeline, noise(3_000, 3, offset), "a")

    assert [event.kind for event in told] == ["resolved", "ready" if from_rows else "warming"]
    assert not outcome.alerting.any()
    assert np.mean(outcome.labels[500:] == "ok") > 0.97
    assert names(pipeline, "a") == ["ok", "leak"]
    assert leak_alerts(pipeline, "a") == ["leak"]


def test_a_named_fault_during_a_rebaseline_alerts_and_is_not_learnt_as_normal():
    pipeline = single()
    done(pipeline, c.Accept(propose(pipeline), "leak"))
    done(pipeline, c.Rebaseline())

    assert feed(pipeline, noise(700, 1, LEAK)).alerting[20:].all()
    assert kinds(feed(pipeline, noise(700, 2)), "ready")
    assert leak_alerts(pipeline) == ["leak"]


def test_partitions_learn_an_accepted_class_under_one_name():
    partitions = [single().fork(number) for number in range(3)]
    assert [propose(pipeline) for pipeline in partitions[:2]] == ["new-1", "new-p1-1"]

    result = c.combine(answers := [p.apply(c.Accept("new-p1-1", "leak")) for p in partitions])
    adopted = [done(pipeline, answers[1].forward).concerned for pipeline in partitions]

    assert (result.error, len(result.events), adopted) == (None, 1, [True, False, True])
    for pipeline in partitions:
        assert names(pipeline) == ["ok", "leak"]
        assert leak_alerts(pipeline) == ["leak"]
        done(pipeline, c.Forget("leak"))
        assert "leak" not in names(pipeline)


@pytest.mark.parametrize("in_seed", [False, True])
def test_the_first_partition_carries_only_the_proposals_that_the_others_lack(in_seed):
    seed = single()
    name = propose(seed) if in_seed else None
    first = seed.fork(0)
    assert (name or propose(first)) == "new-1"
    assert (done(first, c.Accept("new-1", "leak")).forward is None) == in_seed


def test_a_partition_answers_only_for_the_sources_that_it_gets():
    first, second = fleet().fork(0), fleet().fork(1)
    feed(first, noise(10), "a")
    first = Pipeline(first.parts())

    answers = [p.apply(c.Rename("ok", "fine", source="a")) for p in (first, second)]

    assert [answer.concerned for answer in answers] == [True, False]
    assert c.combine(answers).error is None
    assert ([status.name for status in first.status()], second.status()) == (["a"], [])


def test_joined_partitions_keep_each_source_from_its_owner():
    first, second = fleet().fork(0), fleet().fork(1)
    propose(second, "a")
    feed(first, noise(7), "c")

    joined = join([first, second])

    assert {s.name: s.readings for s in joined.status()} == {"a": 800, "b": 0, "c": 7}
    assert names(joined, "a") == ["ok", "new-1"]
    assert joined.fork(1).status() == []


def test_joined_partitions_keep_a_class_that_only_one_of_them_met():
    first, second = single().fork(0), single().fork(1)
    feed(first, noise(900))
    feed(second, noise(200, 1, LEAK), labels=["leak"] * 200)

    assert leak_alerts(join([first, second])) == ["leak"]
