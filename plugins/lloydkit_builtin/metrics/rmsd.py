"""The root-mean-square deviation of atoms, after the best translation and proper rotation.

The best rotation is a quaternion: the leading eigenvector of a 4 x 4 matrix (Horn, 1987). The
distance needs only its eigenvalue, which Newton's method finds (Theobald, 2005).
"""

import math

import numpy as np

import lloydkit as lk

from .floats import Floats


def _centered(frames: Floats) -> Floats:
    return frames - np.einsum("fad->fd", frames)[:, None] / frames.shape[1]


def _key_matrix(x: Floats, c: Floats) -> tuple[Floats, float]:
    """Horn's matrix over a bound on its eigenvalues, and that: half the frames' sum of squares."""
    xx = xy = xz = yx = yy = yz = zx = zy = zz = squares = 0.0
    for atom in range(len(x)):
        a, b, d = float(x[atom, 0]), float(x[atom, 1]), float(x[atom, 2])
        u, v, w = float(c[atom, 0]), float(c[atom, 1]), float(c[atom, 2])
        xx, xy, xz = xx + a * u, xy + a * v, xz + a * w
        yx, yy, yz = yx + b * u, yy + b * v, yz + b * w
        zx, zy, zz = zx + d * u, zy + d * v, zz + d * w
        squares += a * a + (b * b + (d * d + (u * u + (v * v + w * w))))
    key = np.empty((4, 4))
    key[0, 0], key[1, 1], key[2, 2], key[3, 3] = (
        xx + yy + zz,
        xx - yy - zz,
        yy - xx - zz,
        zz - xx - yy,
    )
    key[0, 1] = key[1, 0] = yz - zy
    key[0, 2] = key[2, 0] = zx - xz
    key[0, 3] = key[3, 0] = xy - yx
    key[1, 2] = key[2, 1] = xy + yx
    key[1, 3] = key[3, 1] = zx + xz
    key[2, 3] = key[3, 2] = yz + zy
    bound = max(squares / 2, 1e-300)
    key /= bound
    return key, bound


def _square(matrix: Floats, out: Floats) -> None:
    for i in range(4):
        for j in range(4):
            total = 0.0
            for at in range(4):
                total += matrix[i, at] * matrix[at, j]
            out[i, j] = total


def _inner(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(4):
        for j in range(4):
            total += first[i, j] * second[i, j]
    return total


def _leading_projection(key: Floats) -> Floats:
    """Squaring the matrix again and again leaves only its leading eigenvectors, with trace 1.

    That holds too where there are several, as for atoms on a line, which may turn about it.
    """
    power, squared = key.copy(), np.empty((4, 4))
    size = math.sqrt(_inner(key, key)) + 1e-150
    for i in range(4):
        power[i, i] += size
    power /= 4 * size
    for _ in range(52):
        _square(power, squared)
        trace = squared[0, 0] + squared[1, 1] + squared[2, 2] + squared[3, 3]
        squared /= trace
        power[:] = squared
        if trace > 1 - 1e-9:
            break
    return power


def _deviation(x: Floats, c: Floats) -> float:
    key, bound = _key_matrix(x, c)
    squared = np.empty((4, 4))
    _square(key, squared)
    # The characteristic polynomial, from the traces of the matrix's powers.
    second, first = -_inner(key, key) / 2, -_inner(key, squared) / 3
    last = second * second / 2 - _inner(squared, squared) / 4
    value, slope = min(1.0, math.sqrt(-1.5 * second)), 0.0
    for _ in range(30):
        slope = (4 * value * value + 2 * second) * value + first
        step = (((value * value + second) * value + first) * value + last) / max(slope, 1e-300)
        if step < 1e-16 or slope < 1e-2 * value * value * value:
            break
        value -= step
    if slope < 1e-2 * value * value * value:  # near a double root, the polynomial has few digits
        value = _inner(_leading_projection(key), key)
    return math.sqrt(max(2 * bound * (1 - value) - 1e-15 * bound, 0.0) / len(x))


def _turned_onto(x: Floats, c: Floats) -> tuple[Floats, float]:
    projection = _leading_projection(_key_matrix(x, c)[0])
    w, i, j, k, best = 1.0, 0.0, 0.0, 0.0, 0.0
    for row in range(4):  # each is a multiple of the quaternion, and the longest is the most exact
        if projection[row, row] > best:
            w, i, j, k = (
                projection[row, 0],
                projection[row, 1],
                projection[row, 2],
                projection[row, 3],
            )
            best = projection[row, row]
    scale, turned = 2 / (w * w + i * i + j * j + k * k), np.empty(x.shape)
    for atom in range(len(x)):
        a, b, d = x[atom, 0], x[atom, 1], x[atom, 2]
        p, q, r = scale * (j * d - k * b), scale * (k * a - i * d), scale * (i * b - j * a)
        turned[atom, 0] = a + w * p + (j * r - k * q)
        turned[atom, 1] = b + w * q + (k * p - i * r)
        turned[atom, 2] = d + w * r + (i * q - j * p)
    return turned, 1.0


rmsd = lk.Metric(
    distance=_deviation,
    pull=_turned_onto,
    power=2,
    triangle=True,
    prepare=_centered,
    shape=(None, 3),
)
