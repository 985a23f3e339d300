"""Squared Euclidean distance transforms of a volume, laid out flat for the translation search.

A match has a few nanoseconds a pixel to spend, and SciPy's transform takes tens.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.compiled import kernel
from maskgauge.reference.distances import Floats

CAP = 255
SPARE = 64  # entries after the last voxel that may be read
_REACH = 15  # the longest step whose square is below CAP
_CACHED = 8192


@dataclass(frozen=True, kw_only=True, eq=False)
class Transform:
    """The squared distance to the nearest edge from voxel v is ``squares[v @ strides]``."""

    squares: NDArray[np.uint8] | Floats
    strides: tuple[int, int, int]


def capped(edges: NDArray[np.bool_]) -> Transform:
    """Return squared distances in voxels as bytes, which are exact below `CAP`."""
    depth, height, width = edges.shape
    reaches = [min(_REACH, length - 1) for length in edges.shape]
    # Blanks follow each row and each plane, so that a shift of the flat array never joins two.
    layout = (depth, height + reaches[1], width + reaches[2])
    strides = (layout[1] * layout[2], layout[2], 1)
    size = depth * strides[0]
    margin = max(SPARE, reaches[0] * strides[0], reaches[1] * strides[1])
    source, target = np.full((2, size + 2 * margin), CAP, np.uint8)
    voxels = source[margin : margin + size].reshape(layout)[:, :height, :width]
    np.subtract(edges.view(np.uint8), 1, out=voxels)  # 0 - 1 wraps round to CAP
    for stride, reach in zip(strides, reaches, strict=True):
        if reach:
            _spread(source, margin, stride, reach, target[margin : margin + size])
            source, target = target, source
    return Transform(squares=source[margin:], strides=strides)


def exact(edges: NDArray[np.bool_], spacing: Floats) -> Transform:
    """Return squared distances in the spacing's unit."""
    depth, height, width = edges.shape
    squares = np.zeros(edges.size + SPARE)
    volume = squares[: edges.size].reshape(edges.shape)
    if depth == 1:
        _sweep(edges[0], volume[0], spacing[1])
    else:
        _sweep(edges.reshape(depth, -1), volume.reshape(depth, -1), spacing[0])
        for plane in volume:
            columns = plane.T.copy()
            _envelope(columns, spacing[1])
            plane[:] = columns.T
    _envelope(volume.reshape(-1, width), spacing[2])
    return Transform(squares=squares, strides=(height * width, width, 1))


@kernel
def _spread(source: Any, start: int, stride: int, reach: int, target: Any) -> None:
    """Write the least of source + step² over the steps along one axis, saturating at CAP."""
    for begin in range(0, len(target), _CACHED):
        part, at = target[begin : begin + _CACHED], start + begin
        for step in range(reach + 1):
            before, after = source[at - step * stride :], source[at + step * stride :]
            square, most = np.uint8(step * step), np.uint8(CAP - step * step)
            reset = np.uint8(0 if step else CAP)
            for i in range(len(part)):
                reached = np.uint8(min(min(before[i], after[i]), most) + square)
                part[i] = min(np.uint8(part[i] | reset), reached)


@kernel
def _sweep(edges: Any, squares: Any, step: float) -> None:
    """Write the squared distance to the nearest edge in the same column."""
    rows, columns = edges.shape
    away = np.empty(columns)
    for x in range(columns):
        away[x] = np.inf
    for y in range(rows):
        for x in range(columns):
            away[x] = squares[y, x] = 0.0 if edges[y, x] else away[x] + 1.0
    for y in range(rows - 1, -1, -1):
        for x in range(columns):
            away[x] = min(squares[y, x], away[x] + 1.0)
            squares[y, x] = (away[x] * step) ** 2


@kernel
def _envelope(rows: Any, step: float) -> None:
    """Replace each row by the lower envelope of its parabolas (Felzenszwalb and Huttenlocher)."""
    width = rows.shape[1]
    feet, heights, lifted = np.empty(width), np.empty(width), np.empty(width)
    for y in range(len(rows)):
        count = 0
        for x in range(width):
            if rows[y, x] == np.inf:
                continue
            lift = rows[y, x] + (x * step) ** 2
            while count > 1 and (lifted[count - 1] - lifted[count - 2]) * (x - feet[count - 1]) >= (
                lift - lifted[count - 1]
            ) * (feet[count - 1] - feet[count - 2]):
                count -= 1
            feet[count], heights[count], lifted[count] = x, rows[y, x], lift
            count += 1
        lowest = 0
        for x in range(width if count else 0):
            square = heights[lowest] + ((x - feet[lowest]) * step) ** 2
            while lowest + 1 < count:
                rival = heights[lowest + 1] + ((x - feet[lowest + 1]) * step) ** 2
                if rival > square:
                    break
                lowest, square = lowest + 1, rival
            rows[y, x] = square
