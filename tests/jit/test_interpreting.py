"""Kernels call Python functions, and `late` kernels by their addresses."""

import sys

import numba
import numpy as np
import pytest

from stream_skel.jit import progress
from stream_skel.jit.compiling import inner
from stream_skel.jit.interpreting import interpreted
from stream_skel.jit.linking import late
from stream_skel.skeleton.bank import Bank

seen = []


@interpreted
def fill(bank: Bank, rows: np.ndarray, value: int, sure: bool) -> float:
    if not sure:
        raise KeyError(value)
    seen.append((id(bank), rows.shape))
    rows[:] = value
    return float(rows.sum())


@inner
def fill_last(bank, rows, sure):
    return fill(bank, rows[1:], 2, sure)


@numba.njit
def fill_and_mark(bank, rows, sure):
    total = fill_last(bank, rows, sure)
    rows[0, 0] = -1
    return total


def test_python_gets_the_same_bank_and_arrays_and_keeps_no_reference():
    bank, rows = Bank(d=2, K=1, C=1, S=0, R=0), np.zeros((3, 2), np.float32)
    assert fill_and_mark(bank, rows, True) == 8
    assert (seen[-1], rows.tolist()) == ((id(bank), (2, 2)), [[-1, 0], [2, 2], [2, 2]])
    references = sys.getrefcount(bank)
    for _ in range(10):
        fill_and_mark(bank, rows, True)
    assert sys.getrefcount(bank) == references


def test_an_error_in_python_ends_the_kernel_and_reaches_its_caller():
    rows = np.zeros((3, 2), np.float32)
    with pytest.raises(KeyError, match="2"):
        fill_and_mark(Bank(d=2, K=1, C=1, S=0, R=0), rows, False)
    assert not rows.any()


@late
def rare(x: int) -> int:
    return x + 1


def test_a_late_kernel_is_compiled_only_once_it_is_reached():
    @numba.njit
    def usual(x):
        return rare(x) if x < 0 else x

    compiled = []
    with progress.watching(lambda name, _: compiled.append(name)):
        assert usual(3) == 3
    assert not compiled
    assert usual(-3) == -2


@late
def misdeclared(x: int) -> int:
    return x / 2


def test_a_late_kernel_is_not_called_if_it_returns_another_type_than_it_says():
    with pytest.raises(AssertionError, match="misdeclared"):
        numba.njit(lambda x: misdeclared(x))(3)
