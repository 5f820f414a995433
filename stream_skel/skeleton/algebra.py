"""Small dense algebra on the bank's padded matrices."""

import numpy as np

from stream_skel.compiling import inner
from stream_skel.skeleton.lanes import LANES, load, store, zeros


@inner
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """out = leftᵀ right, for (r, w) matrices."""
    rows, width = right.shape
    for block in range(0, width, LANES):
        for i in range(0, rows, 4):
            a = b = c = d = zeros(out)
            for j in range(rows):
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

    This is Cholesky's elimination, applied to the identity alongside. `matrix` is used up, and
    the result is the block's log-determinant.
    """
    for i in range(size):
        for block in range(0, out.shape[1], LANES):
            store(out, (i, block), 0.0)
        out[i, i] = 1.0
    log_determinant, product = 0.0, 1.0
    for j in range(size):
        pivot = max(matrix[j, j], 1e-30)
        product *= pivot
        if not 1e-200 < product < 1e200:
            log_determinant, product = log_determinant + np.log(product), 1.0
        for i in range(j + 1, size):
            share = matrix[j, i] / pivot
            for block in range(i - i % LANES, size, LANES):
                store(
                    matrix, (i, block), load(matrix, (i, block)) - load(matrix, (j, block)) * share
                )
            for block in range(0, j + 1, LANES):
                store(out, (i, block), load(out, (i, block)) - load(out, (j, block)) * share)
        for block in range(0, j + 1, LANES):
            store(out, (j, block), load(out, (j, block)) * (1.0 / np.sqrt(pivot)))
    for i in range(size):
        for j in range(i):
            out[j, i], out[i, j] = out[i, j], 0.0
    return log_determinant + np.log(product)
