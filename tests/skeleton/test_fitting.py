import numpy as np
import pytest

from stream_skel.skeleton import fission, slots, trial
from stream_skel.skeleton.bank import KEPT, NONE, TAILS
from stream_skel.skeleton.fitting import fit, fit_one, measured
from tests.skeleton import naive
from tests.skeleton.banks import FLOOR, empty_bank, plant, some_covariance


def test_a_fit_is_the_sample_moments_shrunk_toward_the_prior():
    rng, bank = np.random.default_rng(0), empty_bank(4)
    rows, k = rng.normal(size=(30, 4)) * [1, 2, 3, 4], slots.add_skeleton(bank, 1)
    bank.pooled[:4, :4] = pooled = some_covariance(4, rng)
    fit_one(bank, k, rows)
    expected = naive.shrunk(rows, naive.shrunk(rows, pooled, 64), 8) + FLOOR * np.eye(4)
    distances = [naive.distance(x, rows.mean(0), expected) for x in rows]
    assert measured(bank, k, rows)[0] == pytest.approx(distances, rel=1e-4)


def test_a_fit_with_a_third_missing_recovers_the_covariance():
    rng, bank = np.random.default_rng(0), empty_bank(4)
    covariance, k = some_covariance(4, rng), slots.add_skeleton(bank, 1)
    rows = rng.multivariate_normal(np.ones(4), covariance, 5000)
    rows[:, 1:][rng.random((5000, 3)) < 0.4] = np.nan
    fit(bank, rows, np.full(5000, k), np.array([k]), True)
    assert bank.covariances[k, :4, :4] == pytest.approx(covariance, abs=0.12)
    assert bank.means[k, :4] == pytest.approx(1, abs=0.06)


def test_at_the_cap_the_weakest_is_folded_into_its_nearest_with_their_moments_kept():
    rng, bank = np.random.default_rng(0), empty_bank(3)
    groups = [rng.normal(size=(40, 3)) + 20 * n for n in range(slots.FAMILY_CAP - 1)]
    groups.append(rng.normal(size=(10, 3)) + 43)
    made = [slots.add_skeleton(bank, 1) for _ in groups]
    for k, group in zip(made, groups, strict=True):
        fit_one(bank, k, group)
    assert slots.add_skeleton(bank, 1) == made[-1]
    both = np.r_[groups[2], groups[-1]]
    assert bank.means[made[2], :3] == pytest.approx(both.mean(0))
    assert bank.covariances[made[2], :3, :3] == pytest.approx(np.cov(both.T, bias=True))


def test_a_trial_takes_the_readings_that_it_would_win_without_having_seen_them():
    rng, bank = np.random.default_rng(0), empty_bank(3)
    k = plant(bank, np.zeros(3), np.eye(3), traffic=1000.0)
    tail = rng.normal(size=(20, 3))
    tail *= 3 / np.linalg.norm(tail, axis=1, keepdims=True)
    rows = np.r_[tail, rng.normal(size=(30, 3)) + 9 * np.eye(3)[0]]
    cr, bank.head["clock"] = np.zeros(50, KEPT), 500
    cr["time"], cr["skeleton"] = np.r_[np.arange(1, 21), np.arange(441, 501, 2)], k
    cr["distance"] = (rows**2).sum(1)
    cr["reach"], cr["novelty"] = TAILS + cr["distance"], cr["distance"] / bank.head["threshold"]
    members, results = np.where(np.arange(50) >= 40, NONE, -1), np.zeros(1, trial.CANDIDATE)
    assert trial.try_cluster(bank, rows, cr, members, results)
    assert (members == NONE).tolist() == [False] * 20 + [True] * 30
    found, new = results[0], rows[20:]
    assert found["rate"] == pytest.approx(0.5)
    assert (found["rejected"], found["mirrored"], found["surrounds"]) == (pytest.approx(1), 0, 0)
    prior, gains = naive.shrunk(new, np.eye(3), 64 + 2047), []
    for n, x in enumerate(new):
        others = np.delete(new, n, 0)
        m = naive.distance(x, others.mean(0), naive.shrunk(others, prior, 8))
        own = np.linalg.slogdet(naive.shrunk(new, prior, 8))[1] + 9 * np.log(6 + m)
        gains.append((9 * np.log(6 + x @ x) - own) / 2 + np.log((0.4 * 0.5 * 1500 + 1) / 1001))
    assert found["gain"] == pytest.approx(np.mean(gains), abs=0.15)


@pytest.mark.parametrize("d", [1, 2, 12])
def test_two_groups_are_found_with_their_gap_and_one_is_left_whole(d):
    bank, sides = empty_bank(d), np.empty(80, np.bool_)
    bank.pooled[:d, :d] = np.eye(d)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows, far = rng.normal(size=(80, d)), rng.random(80) < 0.3
        assert fission.two_groups(bank, NONE, rows * (1 + seed / 10), sides) == 0
        rows[far, 0] += 9
        gap = np.linalg.norm(rows[far].mean(0) - rows[~far].mean(0))
        assert fission.two_groups(bank, NONE, rows, sides) == pytest.approx(gap, rel=1e-3)
        assert (sides == far).all() or (sides != far).all()
