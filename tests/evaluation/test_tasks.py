import numpy as np
import pytest

from stream_skel.errors import SkelError
from stream_skel.evaluation import trials
from stream_skel.evaluation.tasks import Labelled, hide_classes


def hiding(sizes, seed=0, **options):
    """Each reading's only feature is its number in the file."""
    labels = np.repeat(np.array(list(sizes), object), list(sizes.values()))
    data = Labelled(("number",), np.arange(len(labels), dtype=float)[:, None], labels)
    rng = np.random.default_rng(seed)
    return hide_classes(data.sample(10**6, rng), rng, **options)


FIVE = dict.fromkeys("abcde", 400)


def test_seed_and_stream_share_no_reading_and_lose_only_rare_classes():
    task = hiding(FIVE | {"rare": 29})
    assert sorted([*task.seed.rows[:, 0], *task.stream.rows[:, 0]]) == list(range(2000))
    assert (len(task.known), len(task.seed), task.new.sum()) == (3, 600, 800)
    assert set(task.quiet().stream.labels) == task.known


def test_hidden_classes_arrive_one_after_another():
    task = hiding(FIVE, hidden=["a", "b"])
    first, second = sorted(list(task.stream.labels).index(label) for label in "ab")
    assert task.known == set("cde")
    assert 90 < first < 150 and 500 < second < 620


def test_draws_repeat_differ_and_spare_the_normal_class():
    known = [frozenset(hiding(FIVE, seed, normal=["a"]).known) for seed in [0, *range(12)]]
    assert known[0] == known[1] and len(set(known)) > 3
    assert all("a" in classes for classes in known)


@pytest.mark.parametrize(
    ("sizes", "options", "message"),
    [
        ({"a": 99, "b": 29}, {}, "two classes of 30 readings"),
        ({"a": 99, "b": 99, "c": 5}, {"hidden": ["c"]}, "'c' has 5 of the 203"),
        ({"a": 99, "b": 99}, {"hidden": ["a", "b"]}, "All of"),
        ({"a": 99, "b": 99}, {"normal": ["a", "b"]}, "None of"),
    ],
)
def test_a_task_that_cannot_be_made_says_why(sizes, options, message):
    with pytest.raises(SkelError, match=message):
        hiding(sizes, **options)


@pytest.mark.parametrize(
    ("delay", "calls"), [(0, "a aA b bB c cC d dD"), (2, "c aA d bB")], ids=["at once", "late"]
)
def test_a_reading_is_answered_before_its_label_is_learnt(delay, calls):
    log = []
    trials.prequential(log.append, lambda x, y: log.append(x + y), "abcd", "ABCD", delay)
    assert log == calls.split()


def test_late_predictions_are_held_against_their_own_labels():
    assert trials.accuracy(np.array(list("aabcd"), object), list("bcx"), delay=2) == 2 / 3
