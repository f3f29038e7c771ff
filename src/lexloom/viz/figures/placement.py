"""Finds a place for each label of a map where it covers no other label and no dot.

Every length is in points. A box is (left, bottom, right, top).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Floats = NDArray[np.float64]

DOT_RADIUS = 2.0
# Beyond this distance from its dot, a label needs a line to show whose it is.
ADJACENT = 3.5
# Distances tried in turn. Farther out, the lines would hide more than the labels show.
_DISTANCES = (ADJACENT, 8, 13, 19, 26, 34, 43, 53, 64, 76, 90, 105, 120, 140, 160)
# Right, left, above and below read best, so those come first, then the angles in between.
_ANGLES = np.radians([0, 180, 90, 270, *range(45, 360, 90), *np.arange(22.5, 360, 45)])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
# Where the box's centre lies from the point that touches it, in half-sizes of the box.
_ANCHORS = _DIRECTIONS / np.abs(_DIRECTIONS).max(axis=1, keepdims=True)
_ALONG_LINE = np.linspace(0, 1, 12)[:, None]
# The ellipse around a dot that other dots are pushed out of, in sizes of the average label.
_CLEARANCE = np.array([1.2, 1.6])
_SPREAD_STEPS = 100


def spread_dots(dots: Floats, sizes: Floats, frame: Floats) -> Floats:
    """Push crowded dots apart. t-SNE packs a cluster too tightly for its labels to fit."""
    unit = sizes.mean(axis=0) * _CLEARANCE
    low, high = frame[:2] / unit + 0.5, frame[2:] / unit - 0.5
    # Dots in one spot need a direction to part in.
    points = dots / unit + np.random.default_rng(0).normal(0, 1e-3, dots.shape)
    for _ in range(_SPREAD_STEPS):
        first, second = KDTree(points).query_pairs(1, output_type="ndarray").T
        gaps = points[first] - points[second]
        lengths = np.maximum(np.linalg.norm(gaps, axis=1, keepdims=True), 1e-9)
        pushes = gaps * (1 - lengths) / lengths / 2
        moves = np.zeros_like(points)
        np.add.at(moves, first, pushes)
        np.add.at(moves, second, -pushes)
        # Short steps let a cluster swell without shuffling its words.
        moves /= np.maximum(4 * np.linalg.norm(moves, axis=1, keepdims=True), 1)
        points = np.clip(points + moves, low, high)
    return points * unit


def place_labels(dots: Floats, sizes: Floats, frame: Floats) -> Floats:
    """A box inside `frame` for each (width, height), or NaN where there is no room.

    Wide labels choose first, as they fit in the fewest gaps. Every label gets a turn at one
    distance before any goes farther, so a displaced one never takes the spot beside another's dot.
    """
    boxes = np.full((len(dots), 4), np.nan)
    obstacles = np.vstack([boxes, np.hstack([dots - DOT_RADIUS, dots + DOT_RADIUS])])
    boxes = obstacles[: len(dots)]
    order = np.argsort(-sizes[:, 0], kind="stable")
    for distance in _DISTANCES:
        for label in order[np.isnan(boxes[order, 0])]:
            half = sizes[label] / 2
            centres = dots[label] + distance * _DIRECTIONS + half * _ANCHORS
            options = np.hstack([centres - half, centres + half])
            bounds = np.append(options[:, :2].min(axis=0), options[:, 2:].max(axis=0))
            nearby = obstacles[_overlap(obstacles, bounds)]
            free = ~_overlap(options[:, None], nearby).any(axis=1)
            free &= ((options[:, :2] >= frame[:2]) & (options[:, 2:] <= frame[2:])).all(axis=1)
            if free.any():
                crossings = _crossings(dots[label], distance * _DIRECTIONS[free], nearby)
                boxes[label] = options[free][crossings.argmin()]
    return boxes


def _crossings(dot: Floats, lines: Floats, obstacles: Floats) -> NDArray[np.intp]:
    """For each line from `dot`, how many obstacles it runs through."""
    probes = np.tile(dot + lines[:, None] * _ALONG_LINE, 2)
    return _overlap(probes[:, :, None], obstacles).any(axis=1).sum(axis=1)


def _overlap(a: Floats, b: Floats) -> NDArray[np.bool_]:
    """False where either is NaN, so a label that has no place yet is in nobody's way."""
    across = (a[..., 0] < b[..., 2]) & (b[..., 0] < a[..., 2])
    return across & (a[..., 1] < b[..., 3]) & (b[..., 1] < a[..., 3])
