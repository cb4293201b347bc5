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


def _products(x: Floats, axis: int, c: Floats) -> tuple[float, float, float, float]:
    """Over the atoms, one axis of x times each axis of c; and the squares of that axis in both."""
    with_x = with_y = with_z = squares = 0.0
    for atom in range(len(x)):
        own, other = float(x[atom, axis]), float(c[atom, axis])
        with_x += own * float(c[atom, 0])
        with_y += own * float(c[atom, 1])
        with_z += own * float(c[atom, 2])
        squares += own * own + other * other
    return with_x, with_y, with_z, squares


def _covariance(x: Floats, c: Floats) -> tuple[tuple[float, ...], float]:
    """Its nine entries over a bound on the eigenvalue, and that: half the sum of all squares."""
    xx, xy, xz, x_squares = _products(x, 0, c)
    yx, yy, yz, y_squares = _products(x, 1, c)
    zx, zy, zz, z_squares = _products(x, 2, c)
    bound = max((x_squares + y_squares + z_squares) / 2, 1e-300)
    s = 1 / bound
    return (s * xx, s * xy, s * xz, s * yx, s * yy, s * yz, s * zx, s * zy, s * zz), bound


def _key_matrix(covariance: tuple[float, ...]) -> Floats:
    xx, xy, xz, yx, yy, yz, zx, zy, zz = covariance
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
    return key


def _characteristic(covariance: tuple[float, ...]) -> tuple[float, float, float]:
    """The key matrix's polynomial is t**4 + second * t**2 + first * t + last."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = covariance
    a, b, d = xx * xx + xy * xy + xz * xz, yx * yx + yy * yy + yz * yz, zx * zx + zy * zy + zz * zz
    p, q, r = xx * yx + xy * yy + xz * yz, xx * zx + xy * zy + xz * zz, yx * zx + yy * zy + yz * zz
    volume = xx * (yy * zz - yz * zy) + xy * (yz * zx - yx * zz) + xz * (yx * zy - yy * zx)
    trace, trace_of_square = a + b + d, a * a + b * b + d * d + 2 * (p * p + q * q + r * r)
    return -2 * trace, -8 * volume, 2 * trace_of_square - trace * trace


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
    covariance, bound = _covariance(x, c)
    second, first, last = _characteristic(covariance)
    value, slope = min(1.0, math.sqrt(-1.5 * second)), 0.0
    for _ in range(30):
        slope = (4 * value * value + 2 * second) * value + first
        step = (((value * value + second) * value + first) * value + last) / max(slope, 1e-300)
        if step < 1e-16 or slope < 1e-2 * value * value * value:
            break
        value -= step
    if slope < 1e-2 * value * value * value:  # near a double root, the polynomial has few digits
        key = _key_matrix(covariance)
        value = _inner(_leading_projection(key), key)
    return math.sqrt(max(2 * bound * (1 - value) - 1e-15 * bound, 0.0) / len(x))


def _turned_onto(x: Floats, c: Floats) -> tuple[Floats, float]:
    projection = _leading_projection(_key_matrix(_covariance(x, c)[0]))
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
