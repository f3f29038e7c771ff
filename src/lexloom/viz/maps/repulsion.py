"""t-SNE's repulsion between all pairs of points: exactly for a few, on a grid for many.

A point is the complex number x + iy. With w = 1 / (1 + |a - b|²), the force on `a` is the sum of
w² (a - b) over all `b`, divided by the sum of w over all pairs.
"""

import functools

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex64]

# Past this many points the grid is faster than visiting every pair.
_EXACT_UP_TO = 700
# The grid's step, in t-SNE's units. w falls to a half over a distance of 1.
_STEP = 0.5
# A map wider than this many steps gets a coarser grid, which bounds the time of an iteration.
_MAX_NODES = 256


def repulsion(points: Points) -> Points:
    return exact_repulsion(points) if len(points) <= _EXACT_UP_TO else grid_repulsion(points)


def exact_repulsion(points: Points) -> Points:
    weights = np.square(np.subtract.outer(points.real, points.real))
    weights += np.square(np.subtract.outer(points.imag, points.imag))
    weights += 1
    np.reciprocal(weights, out=weights)
    np.fill_diagonal(weights, 0)
    total = weights.sum()
    weights *= weights
    pulled = weights @ points.real + 1j * (weights @ points.imag)
    return (points * weights.sum(axis=1) - pulled) / total


def grid_repulsion(points: Points) -> Points:
    """As in FIt-SNE: interpolate the points onto a grid, convolve by FFT, and interpolate back."""
    from scipy import fft

    xy = np.stack([points.real, points.imag])
    xy -= xy.min(axis=1, keepdims=True)
    step = _STEP
    while xy.max() / step + 2 > _MAX_NODES:
        step *= 1.125
    # Twice the map's width, so that the convolution does not wrap round. Few sizes, so that
    # the transformed kernels can be used again.
    size = 64 * int(np.ceil((xy.max() / step + 2) / 32))
    (fx, fy), cells = np.modf(xy / step)
    column, row = cells.astype(np.intp)
    nodes = column * size + row + np.array([[0], [1], [size], [size + 1]])
    bilinear = np.stack([(1 - fx) * (1 - fy), (1 - fx) * fy, fx * (1 - fy), fx * fy])

    # One axis at a time, so that the half of the rows that is only padding is never transformed.
    half = size // 2
    density = np.bincount(nodes.ravel(), bilinear.ravel(), half * size).astype(np.float32)
    spectrum = fft.fft(fft.rfft(density.reshape(half, size)), size, axis=0)
    weights, forces = _kernels(size, step)
    fields = fft.irfft(fft.ifft(spectrum * forces, axis=1, overwrite_x=True)[:, :half])
    force_x, force_y = (fields.reshape(2, -1).take(nodes, axis=1) * bilinear).sum(axis=1)
    # Only the sum of w is needed, and Parseval's theorem gives it with no inverse transform.
    weight = ((np.square(spectrum.real) + np.square(spectrum.imag)) * weights).sum()

    # A point's force on itself cancels by symmetry, but its weight with itself must come off.
    corners = step * np.array([0, 1j, 1, 1 + 1j])
    among_corners = 1 / (1 + np.abs(np.subtract.outer(corners, corners)) ** 2)
    total = weight - (among_corners * (bilinear @ bilinear.T)).sum()
    return ((force_x + 1j * force_y) / total).astype(np.complex64)


@functools.lru_cache(maxsize=1)
def _kernels(size: int, step: float) -> tuple[NDArray[np.float32], NDArray[np.complex64]]:
    """What each frequency's power adds to the sum of w, and the transforms of w² x and w² y."""
    from scipy import fft

    offsets = (fft.fftfreq(size) * size * step).astype(np.float32)
    x, y = offsets[:, None], offsets[None, :]
    weight = 1 / (1 + x * x + y * y)
    by_frequency = fft.rfft2(weight).real / size**2
    by_frequency[:, 1:-1] *= 2  # These columns also stand for their mirror images.
    return by_frequency, fft.rfft2(np.stack([weight * weight * x, weight * weight * y]))
