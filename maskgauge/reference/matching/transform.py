"""Squared Euclidean distance transforms of a volume, laid out flat for the translation search.

A match has a few nanoseconds a pixel to spend, and SciPy's transform takes tens.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.reference.distances import Floats
from maskgauge.reference.jit.compiled import inline, kernel

# The squared distance to the nearest edge from voxel v is ``squares[v @ strides]``.
Transform = tuple[NDArray[np.uint8] | Floats, tuple[int, int, int]]  # squares, strides

CAP = 255
SPARE = 64  # entries after the last voxel that may be read
_REACH = 15  # the longest step whose square is below CAP
_CACHED = 8192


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
    spread = _spread_edges
    for stride, reach in zip(strides, reaches, strict=True):
        if reach:
            source, target = spread(source, target, margin, stride, reach)
            spread = _spread
    return source[margin:], strides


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
    return squares, (height * width, width, 1)


@kernel
def _spread_edges(source: Any, target: Any, margin: int, stride: int, reach: int) -> Any:
    """Do as `_spread` does, in doubling steps, for the outermost axis of a source of 0 and CAP."""
    step = 1
    while step <= reach:
        part, here = target[margin:-margin], source[margin:]
        before, after = source[margin - step * stride :], source[margin + step * stride :]
        for i in range(len(part)):
            part[i] = min(here[i], _reached(before[i], after[i], step))
        source, target, step = target, source, 2 * step
    part = source[margin:-margin]
    for i in range(len(part)):
        part[i] = np.uint8(part[i] * part[i]) if part[i] <= _REACH else np.uint8(CAP)
    return source, target


@kernel
def _spread(source: Any, target: Any, margin: int, stride: int, reach: int) -> Any:
    """Return the least of source + step² over the steps along one axis, and the spare array."""
    for at in range(margin, len(target) - margin, _CACHED):
        part = target[at : min(at + _CACHED, len(target) - margin)]
        here = source[at:]
        for i in range(len(part)):
            part[i] = here[i]
        for step in range(1, reach + 1, 3):  # three steps a pass save most of the stores
            a, b, c = step, min(step + 1, reach), min(step + 2, reach)
            before_a, after_a = source[at - a * stride :], source[at + a * stride :]
            before_b, after_b = source[at - b * stride :], source[at + b * stride :]
            before_c, after_c = source[at - c * stride :], source[at + c * stride :]
            for i in range(len(part)):
                part[i] = min(
                    part[i],
                    _reached(before_a[i], after_a[i], a * a),
                    _reached(before_b[i], after_b[i], b * b),
                    _reached(before_c[i], after_c[i], c * c),
                )
    return target, source


@inline
def _reached(before: Any, after: Any, cost: int) -> Any:
    """Return the lesser byte plus `cost`, saturating at CAP."""
    return np.uint8(min(before, after, np.uint8(CAP - cost)) + np.uint8(cost))


@kernel
def _sweep(edges: Any, squares: Any, step: float) -> None:
    """Write the squared distance to the nearest edge in the same column: count down, then up."""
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
