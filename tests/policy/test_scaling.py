import numpy as np
import pytest

from stream_skel.policy.scaling import choose_scales
from stream_skel.skeleton import coordinates
from tests.skeleton import naive
from tests.skeleton.banks import empty_bank


def chosen(rows):
    bank = empty_bank(rows.shape[1])
    choose_scales(bank, np.arange(rows.shape[1]), rows, np.ones(len(rows), np.int64))
    placed = np.empty_like(rows)
    coordinates.place_rows(bank, rows, placed)
    return bank, placed


@pytest.fixture
def rows():
    normal = np.random.default_rng(0).normal(size=(2000, 4))
    return np.c_[
        normal[:, 0] * 1e-6 + 5,
        np.exp(1.5 * normal[:, 1]),
        (3 * normal[:, 2]).round(),
        [7.0] * 2000,
    ]


def test_placing_is_the_stated_bend_and_can_be_undone(rows):
    rows[5, 0] = np.nan
    bank, placed = chosen(rows)
    expected = naive.bent(rows, bank.centre[:4], bank.gain[:4], bank.amplitude[:4])
    assert placed == pytest.approx(expected, abs=1e-9, nan_ok=True)
    assert coordinates.raw_units(bank, placed) == pytest.approx(rows, rel=1e-9, nan_ok=True)
    step = rows[:4].std(0) * 1e-4 + 1e-30
    moved = naive.bent(rows[:4] + step, bank.centre[:4], bank.gain[:4], bank.amplitude[:4])
    assert coordinates.slope(bank, placed[:4]) == pytest.approx(
        (moved - placed[:4]) / step, rel=1e-2
    )


def test_a_gaussian_stays_straight_and_a_long_tail_is_pulled_in(rows):
    _, placed = chosen(rows)
    assert np.corrcoef(rows[:, 0], placed[:, 0])[0, 1] > 0.99999
    assert np.corrcoef(np.log(rows[:, 1]), placed[:, 1])[0, 1] > 0.9
    assert np.corrcoef(np.log(rows[:, 1]), rows[:, 1])[0, 1] < 0.7
    assert placed[:, :3].std(0) == pytest.approx(1, abs=0.1)


def test_a_stepped_sensor_has_the_variance_of_its_rounding_as_a_floor(rows):
    bank, _ = chosen(rows)
    assert bank.floor[2] == pytest.approx(1 / 12 / rows[:, 2].var(), rel=0.1)
    assert bank.floor[0] < 2 * coordinates.LEAST_VARIANCE


def test_one_wild_value_in_the_seed_does_not_flatten_the_rest(rows):
    rows[7, 0] = 1e50
    placed = np.delete(chosen(rows)[1][:, 0], 7)
    assert placed.std() == pytest.approx(1, abs=0.1)
