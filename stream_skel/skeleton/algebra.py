"""Small dense algebra on the bank's padded matrices."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.jit.lanes import LANES, load, store, zeros


@inner
def copy(source: np.ndarray, out: np.ndarray) -> None:
    """Copy a vector, as far as both reach. A slice assignment is slow to compile."""
    for i in range(min(len(source), len(out))):
        out[i] = source[i]


@inner
def dot(left: np.ndarray, right: np.ndarray) -> float:
    product = 0.0
    for i in range(len(left)):
        product += np.float64(left[i]) * right[i]
    return product


@inner
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out = leftᵀ right, for (r, w) matrices."""
    add_product(out, 0.0, left, right)


@inner
def add_product(out: np.ndarray, keep: float, left: np.ndarray, right: np.ndarray) -> None:
    """out = keep * out + leftᵀ right, where `out` is (r, w) and the others are (n, w)."""
    for block in range(0, out.shape[1], LANES):
        for i in range(0, len(out), 4):
            a = b = c = d = zeros(out)
            if keep:
                a, b = load(out, (i, block)) * keep, load(out, (i + 1, block)) * keep
                c, d = load(out, (i + 2, block)) * keep, load(out, (i + 3, block)) * keep
            for j in range(len(right)):
                row = load(right, (j, block))
                a += row * left[j, np.uintp(i)]
                b += row * left[j, np.uintp(i + 1)]
                c += row * left[j, np.uintp(i + 2)]
                d += row * left[j, np.uintp(i + 3)]
            store(out, (i, block), a)
            store(out, (i + 1, block), b)
            store(out, (i + 2, block), c)
            store(out, (i + 3, block), d)


@inner
def blend(out: np.ndarray, keep: float, other: np.ndarray, take: float) -> None:
    """out = keep * out + take * other, for (r, w) matrices."""
    for i in range(out.shape[0]):
        for block in range(0, out.shape[1], LANES):
            at = (i, block)
            kept = load(out, at) * keep if keep else zeros(out)
            store(out, at, kept + load(other, at) * take)


@inner
def add_outer(out: np.ndarray, keep: float, vector: np.ndarray, take: float) -> None:
    """out = keep * out + take * vector vectorᵀ."""
    for i in range(out.shape[0]):
        scale = take * vector[i]
        for block in range(0, out.shape[1], LANES):
            at = (i, block)
            store(out, at, load(out, at) * keep + load(vector, (block,)) * scale)


@inner
def transpose(matrix: np.ndarray, out: np.ndarray) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[0]):
            out[i, j] = matrix[j, i]


@inner
def whitener(matrix: np.ndarray, size: int, out: np.ndarray) -> float:
    """Fill `out` with U, so that U Uᵀ inverts the leading size × size block of `matrix`.

    `matrix` is overwritten by Cholesky's upper factor, of which U is the inverse. The result is the
    block's log-determinant.
    """
    log_determinant, scale = 0.0, 0.0
    for i in range(size):
        for block in range(i - i % LANES, size, LANES):
            row, other = load(matrix, (i, block)), zeros(matrix)
            for j in range(i):
                row, other = other, row - load(matrix, (j, block)) * matrix[j, np.uintp(i)]
            row += other
            if block <= i:
                store(matrix, (i, block), row)
                pivot = max(matrix[i, i], 1e-30)
                log_determinant, scale = log_determinant + np.log(pivot), 1.0 / np.sqrt(pivot)
            store(matrix, (i, block), row * scale)
        out[i] = 0.0
        out[i, i] = scale
    for i in range(size - 2, -1, -1):
        scale = out[i, i]
        for block in range(i - i % LANES, size, LANES):
            row = other = zeros(out)
            for j in range(min(block + LANES, size) - 1, i, -1):
                row, other = other, row - load(out, (j, block)) * matrix[i, np.uintp(j)]
            store(out, (i, block), load(out, (i, block)) + (row + other) * scale)
    return log_determinant
