import itertools

import numpy as np
import pytest

from stream_skel import SkeletonClassifier, storage
from stream_skel.errors import ModelFileError, SkelError
from stream_skel.pipeline.pipeline import Pipeline
from stream_skel.pipeline.records import Batch
from stream_skel.pipeline.seeding import seed_pipeline
from tests.pipeline.streams import COLUMNS, decisions, feed, fleet, kinds, noise, single


def test_each_source_has_its_own_normal_and_its_own_alert():
    outcome = feed(fleet(), noise(200, 2), ["a", "b"] * 100)

    assert [event.source for event in kinds(outcome, "opened")] == ["b"]
    assert not outcome.alerting[::2].any()
    assert outcome.alerting[11::2].all()


def test_a_new_source_warms_up_and_says_so():
    pipeline = fleet(warmup=200)
    rows = noise(500, 2, -80)
    rows[400:] += 20

    outcome = feed(pipeline, rows, "c")

    told = [(e.kind, e.at["row"]) for e in kinds(outcome, "warming", "ready")]
    assert told == [("warming", 0), ("ready", 199)]
    assert [d.get("warming") for d in decisions(outcome)] == [True] * 200 + [None] * 300
    assert not outcome.alerting[:400].any()
    assert outcome.alerting[410:].all()


def test_a_source_with_a_short_seed_goes_on_warming_live():
    sources = ["a"] * 190 + ["b"] * 10
    pipeline = seed_pipeline(noise(200), COLUMNS, None, sources, by="pump", warmup=50)

    assert feed(pipeline, noise(60, 1), "b").warming.sum() == 40


def test_past_the_cap_new_sources_are_refused_and_the_others_go_on():
    pipeline = fleet(max_sources=3)

    outcome = feed(pipeline, noise(5), ["z", "c", "a", "z", "c"])

    assert outcome.decided.tolist() == [True, False, True, True, False]
    assert "--max-sources" in outcome.refusals[1].message
    with pytest.raises(SkelError, match="2 sources, over the limit of 1"):
        fleet(max_sources=1)


def test_a_refused_reading_changes_nothing():
    pipeline = fleet()
    before = pipeline.parts()
    rows = noise(6)
    rows[0, 1], rows[1] = np.inf, np.nan

    outcome = feed(pipeline, rows, ["c", "a", None, "x" * 300, ["a"], "a"], [None] * 5 + [{}])

    reasons = [refusal.reason for refusal in outcome.refusals.values()]
    assert reasons == ["value", "empty", "source", "source", "source", "label"]
    assert pipeline.parts() == before


def test_an_empty_batch_is_answered():
    assert decisions(feed(fleet(), noise(0), [], [])) == decisions(feed(single(), noise(0))) == []


def test_labels_past_the_cap_on_classes_are_refused_one_by_one():
    count = SkeletonClassifier().max_classes + 20
    labels = [f"id-{i}" for i in range(count)] + ["id-0"]

    outcome = feed(single(), noise(count + 1), labels=labels)

    assert list(outcome.refusals) == list(range(count - 21, count))


def test_frozen_and_missing_columns_agree_with_counting_by_hand():
    seed = noise(600)
    seed[:, 2] = 1.0  # a column that rests in the seed may rest for ever
    pipeline = seed_pipeline(seed, COLUMNS)
    rows = np.vstack([noise(50, 1), np.tile([0.5, np.nan, 1.0], (150, 1)), noise(50, 2)])
    seen = []
    for stop in range(10, len(rows) + 1, 10):
        feed(pipeline, rows[stop - 10 : stop])
        (status,) = pipeline.status()
        run = len(list(itertools.takewhile(lambda value: value == 0.5, rows[:stop, 0][::-1])))
        assert (status.frozen, status.missing) == (
            (("flow",), ("pressure",)) if run >= 100 else ((), ())
        )
        seen += status.frozen
    assert seen


def test_any_key_can_be_carried():
    carried = {'a"b': [1], "é\n": [{"x": None}], "class": ["c"]}
    (decision,) = decisions(single().process(Batch(noise(1), carried=carried)))
    assert {key: [decision[key]] for key in carried} == carried


@pytest.mark.parametrize("field", ["window", "health", "alerts", "warmup", "classifier"])
def test_a_part_with_a_sound_checksum_and_unsound_contents_is_refused(field):
    parts = fleet().parts()
    state = storage.decode(parts["source:a"], "")
    parts["source:a"] = storage.encode(state | {field: np.zeros((2, 2))})

    with pytest.raises(ModelFileError, match="malformed"):
        feed(Pipeline(parts), noise(1), "a")
