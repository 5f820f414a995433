from itertools import permutations

import numpy as np
import pytest

from stream_skel.evaluation.measures import Naming, auroc, mean_figures, naming
from stream_skel.evaluation.paging import Pages, Watch, pages, spells
from stream_skel.evaluation.peers import PEERS


def scored(truth, answers, known="ab"):
    """A letter a reading; a digit is a made-up name, and a dot is unknown."""
    return naming(truth, [None if a == "." else a for a in answers], set(known))


def test_a_case_worked_by_hand():
    # Known: 3 right, 1 confused, 2 alarms. x: three under name 1, one swallowed. y: one under
    # name 1, one under name 2, two unknown. The best pairing is x-1 and y-2.
    assert scored("aaaabbxxxxyyyy", "aab.b1111a12..").figures() == {
        "readings": 14,
        "matched": 7 / 14,
        "unknown": 3 / 14,
        "names": 2,
        "new_classes": 2,
        "caught": 7 / 8,
        "false_alarms": 2 / 6,
    }


@pytest.mark.parametrize(
    ("answers", "matched"),
    [("......", 0), ("123456", 2), ("111111", 3), ("111222", 6), ("aaaaaa", 0)],
)
def test_neither_rejecting_nor_inventing_nor_lumping_wins(answers, matched):
    assert scored("xxxyyy", answers).matched == matched


def test_names_are_paired_for_the_best_total_and_not_greedily():
    assert scored("xxxxxyy", "1112211").matched == 4


def test_matched_agrees_with_trying_every_pairing():
    rng = np.random.default_rng(0)
    for _ in range(50):
        truth, answers = rng.choice(list("abxyz"), 40), rng.choice(list("ab.1234"), 40)
        meanings = (dict(zip(p, "xyz", strict=True)) for p in permutations("1234", 3))
        best = max(sum(np.array([m.get(a, a) for a in answers]) == truth) for m in meanings)
        assert scored(truth, answers).matched == best


def test_a_measure_with_nothing_to_count_is_none_and_stays_out_of_means():
    quiet, all_new = scored("ab", "a.").figures(), scored("xx", "1a").figures()
    assert quiet["caught"] is None and all_new["false_alarms"] is None
    assert mean_figures([quiet, all_new])["caught"] == 0.5
    assert mean_figures([quiet, quiet])["caught"] is None


def test_sources_add_up_by_readings():
    total = Naming.total([scored("aaax", "aaa1"), scored("x", ".")]).figures()
    assert (total["matched"], total["caught"], total["names"]) == (4 / 5, 1, 1)


def test_auroc_counts_pairs_and_half_of_each_tie():
    new = np.array([False, False, False, True, True])
    assert auroc(new, [1, 2, 3, 2, np.inf]) == pytest.approx((1.5 + 3) / 6)
    assert auroc(new[:3], [1, 2, 3]) is None


def paged(labels, alerting, settling=2):
    alerting = np.array([mark == "#" for mark in alerting], bool)
    opened = np.flatnonzero(np.diff(alerting.astype(int), prepend=0) == 1).tolist()
    labels = [None if label == "?" else label for label in labels]
    return pages(labels, Watch(opened, alerting, alerting * 1.0), "n", settling)


def test_a_change_of_fault_starts_another_spell():
    assert spells("xnnxxyn", "n") == [slice(0, 1), slice(3, 5), slice(5, 6)]


def test_pages_worked_by_hand():
    # x is caught two readings in, y begins under x's alert, and z is caught just after its end.
    # The first and the last alert are false.
    found = paged(
        "nnnnxxxxyynnnnzznnnnn",
        "#.....#######....#.##",
    )
    assert found[:-1] == (3, [2, 3], 1, 1.5, 2, 2, 9, 4)
    assert found.figures()["score"] == pytest.approx(4 / 7 * 5 / 9)
    assert found.precisions == [pytest.approx(4 / 8 * 4 / 11 + 4 / 8 * 8 / 21)]


def test_a_reading_with_no_label_is_neither_a_fault_nor_healthy():
    found = paged("nn??nn", "..##..")
    assert (found.faults, found.false_pages, found.healthy, found.healthy_alerting) == (0, 0, 4, 0)


@pytest.mark.parametrize("name", PEERS)
def test_a_peer_pages_for_a_plain_fault_and_resolves(name):
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    rows[2500:2600, 1] += 15
    rows[2100, 2] = np.nan
    watch = PEERS[name].watch(rows[:2000], rows[2000:])
    assert watch.opened == [502] and watch.alerting[502:600].all() and not watch.alerting[-1]


def test_an_alert_that_is_stuck_on_catches_nothing():
    found = paged("nnxxnnnnxx", "##########").figures()
    assert (found["caught"], found["already_open"], found["healthy_time_alerting"]) == (0, 2, 1)
    assert found["median_delay"] is None


def test_delays_are_pooled_over_sources():
    sources = [paged("xxnx", "#..#"), paged("xxxxxx", ".....#"), paged("", "")]
    total = Pages.total(sources).figures()
    assert (total["caught"], total["median_delay"], total["longest_delay"]) == (3, 0, 5)
