import numpy as np
import pytest

from stream_skel.policy import evidence, splitting, trial
from stream_skel.skeleton.bank import NONE, TAILS
from stream_skel.skeleton.layout import KEPT
from tests.skeleton import naive
from tests.skeleton.banks import empty_bank, plant


def test_a_trial_takes_the_readings_that_it_would_win_without_having_seen_them():
    rng, bank = np.random.default_rng(0), empty_bank(3)
    k = plant(bank, np.zeros(3), np.eye(3), traffic=1000.0)
    tail = rng.normal(size=(20, 3))
    tail *= 3 / np.linalg.norm(tail, axis=1, keepdims=True)
    rows = np.r_[tail, rng.normal(size=(30, 3)) + 9 * np.eye(3)[0]]
    cr, bank.head["clock"] = np.zeros(50, KEPT), 500
    cr["time"], cr["skeleton"] = np.r_[np.arange(1, 21), np.arange(441, 501, 2)], k
    cr["distance"] = (rows**2).sum(1)
    cr["reach"] = TAILS + cr["distance"]
    case = trial.buffer_of(rows, cr, np.where(np.arange(50) >= 40, 3, 1))
    results = np.zeros(1, trial.CANDIDATE)
    assert evidence.try_cluster(bank, case, 3, results)
    assert (case.roles == trial.MEMBER).tolist() == [False] * 20 + [True] * 30
    found, new = results[0], rows[20:]
    assert found["rate"] == pytest.approx(0.5)
    assert (found["rejected"], found["mirrored"], found["surrounds"]) == (pytest.approx(1), 0, 0)
    prior, gains = naive.shrunk(new, np.eye(3), 64 + 2047), []
    for n, x in enumerate(new):
        others = np.delete(new, n, 0)
        m = naive.distance(x, others.mean(0), naive.shrunk(others, prior, 8))
        own = np.linalg.slogdet(naive.shrunk(new, prior, 8))[1] + 9 * np.log(6 + m)
        gains.append((9 * np.log(6 + x @ x) - own) / 2 + np.log((0.5 * 4096 + 1) / 1001))
    assert found["gain"] == pytest.approx(np.mean(gains), abs=0.15)


def test_early_strays_do_not_date_a_new_class_back():
    bank = empty_bank(3)
    k = plant(bank, np.zeros(3), np.eye(3), traffic=1000.0)
    rows = np.random.default_rng(0).normal(size=(30, 3)) + 9 * np.eye(3)[0]
    cr, bank.head["clock"] = np.zeros(30, KEPT), 5000
    cr["time"], cr["skeleton"] = np.r_[100, 2000, 4945:5001:2], k
    cr["distance"] = (rows**2).sum(1)
    cr["reach"] = TAILS + cr["distance"]
    bank.kept["time"][64:], bank.kept["skeleton"][64:] = -1, k
    buffer, results = (
        trial.buffer_of(rows, cr, np.zeros(30, np.int64)),
        np.zeros(1, trial.CANDIDATE),
    )
    assert evidence.try_cluster(bank, buffer, 0, results)
    assert (results[0]["size"], results[0]["onset"]) == (30, 4945)


@pytest.mark.parametrize(("n", "d"), [(32, 32), (32, 128), (80, 512)])
def test_noise_in_more_features_than_rows_is_not_two_groups(n, d):
    bank, sides = empty_bank(d), np.empty(n, np.bool_)
    if not bank.wide:  # a wide one that has pooled nothing assumes the same
        bank.pooled[:d, :d] = np.eye(d)
    for seed in range(20):
        rows = np.random.default_rng(seed).normal(size=(n, d))
        assert splitting.two_groups(bank, NONE, rows, sides) == 0


@pytest.mark.parametrize("d", [1, 2, 12])
def test_two_groups_are_found_with_their_gap_and_one_is_left_whole(d):
    bank, sides = empty_bank(d), np.empty(80, np.bool_)
    bank.pooled[:d, :d] = np.eye(d)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows, far = rng.normal(size=(80, d)), rng.random(80) < 0.3
        assert splitting.two_groups(bank, NONE, rows * (1 + seed / 10), sides) == 0
        rows[far, 0] += 9
        gap = np.linalg.norm(rows[far].mean(0) - rows[~far].mean(0))
        assert splitting.two_groups(bank, NONE, rows, sides) == pytest.approx(gap, rel=1e-3)
        assert (sides == far).all() or (sides != far).all()
