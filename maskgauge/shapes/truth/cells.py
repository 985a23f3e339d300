"""Cells of a shape, each summing up the signed distance to another shape over its extent."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.shapes.charts import Array, Chart
from maskgauge.shapes.shape import Shape

# Small enough for the work to stay in the processor's cache.
_POINTS_AT_ONCE = 12_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Cells:
    """Boxes in the parameters of charts. The last axis of every field runs over the cells.

    Each cell is sampled at its corners, its centre and the middles between them. Over a cell the
    distance is nearly linear, so it is modelled as `mean` plus two uniform variables, of widths
    `wide` and `narrow`, that together have the samples' variance.

    Attributes
    ----------
    piece, corner, step
        The chart's number, and the box in its parameters.
    weight
        The length, area or volume.
    low, high
        The least and the greatest sample.
    bend
        The samples' second differences: how far the distance may stray beyond `low` and `high`.
    """

    piece: NDArray[np.intp]
    corner: Array
    step: Array
    weight: Array
    mean: Array
    wide: Array
    narrow: Array
    low: Array
    high: Array
    bend: Array

    def __len__(self) -> int:
        return len(self.piece)

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "Cells":
        index = np.flatnonzero(chosen)
        return Cells(**{name: getattr(self, name).take(index, axis=-1) for name in _FIELDS})

    @staticmethod
    def join(groups: Sequence["Cells"]) -> "Cells":
        """Return the cells of all `groups`, in order."""
        return Cells(
            **{n: np.concatenate([getattr(g, n) for g in groups], axis=-1) for n in _FIELDS}
        )

    @property
    def modelled(self) -> tuple[Array, Array]:
        """The least and the greatest signed distance in the model."""
        reach = (self.wide + self.narrow) / 2
        return self.mean - reach, self.mean + reach

    def total(self, means: Array) -> float:
        """Return an integral from its cells' means. A dot product would vary with the threads."""
        return float((means * self.weight).sum())

    def reaches(self, low: float, high: float) -> NDArray[np.bool_]:
        """Return where the signed distance, or its model, may cross a level in this range."""
        lowest, highest = self.modelled
        return (np.minimum(self.low - self.bend, lowest) < high) & (
            np.maximum(self.high + self.bend, highest) > low
        )

    def below(self, level: Array | float) -> Array:
        """Return the share of each cell in which the signed distance is at most `level`."""
        gap = level - self.mean
        tail = self._tail(np.abs(gap), 0)
        return np.where(gap >= 0, 1 - tail, tail)

    def positive_moment(self, power: int, sign: int) -> Array:
        """Return each cell's mean of max(`sign` × distance, 0) to the power 1 or 2."""
        mean, tail = sign * self.mean, power * self._tail(np.abs(self.mean), power)
        whole = mean + tail if power == 1 else mean**2 + (self.wide**2 + self.narrow**2) / 12 - tail
        return np.where(mean >= 0, whole, tail)

    def _tail(self, gap: Array, order: int) -> Array:
        """The share more than `gap` above the mean, integrated `order` times from the top."""
        outer = np.maximum((self.wide + self.narrow) / 2 - gap, 0)
        ramps = [outer, np.maximum(outer - self.narrow, 0)]
        first, second = (reduce(np.multiply, [ramp] * (order + 2)) for ramp in ramps)
        tail: Array = (first - second) / ((2, 6, 24)[order] * self.wide * self.narrow)
        return tail


_FIELDS = [field.name for field in fields(Cells)]


class Sampler:
    """Makes cells on charts, each of which is measured against its own target."""

    def __init__(self, pieces: Sequence[tuple[Chart, Shape]], *, flat: float) -> None:
        """A distance that varies by less than `flat` counts as constant."""
        self._pieces, self._flat = pieces, flat
        self.ndim = len(pieces[0][0].lengths)

    def cover(self, count: int) -> Cells:
        """Return about `count` cells, of about equal sides, that cover the charts."""
        lengths = np.array([chart.lengths for chart, _ in self._pieces])
        side = (lengths.prod(axis=1).sum() / count) ** (1 / self.ndim)
        # Even a tiny island needs its weight right, as that decides the side of a cliff.
        least = np.ceil(7 * lengths / lengths.max(axis=1, keepdims=True))
        splits = np.clip(np.round(lengths / side), least, count).astype(np.intp)
        piece = np.repeat(np.arange(len(splits)), splits.prod(axis=1))
        index = np.hstack([np.indices(n).reshape(self.ndim, -1) for n in splits])
        step = 1 / splits.T[:, piece]
        return self._sample(piece, index * step, step, 1)

    def split(self, cells: Cells) -> Cells:
        """Halve `cells` along every parameter. The children of a cell follow one another."""
        return self._sample(cells.piece, cells.corner, cells.step, 2)

    def _sample(self, piece: NDArray[np.intp], corner: Array, step: Array, parts: int) -> Cells:
        ndim, nodes = self.ndim, np.linspace(0, 1, 2 * parts + 1)
        ticks = [tick[..., None] for tick in np.ix_(*[nodes] * ndim)]
        batch = _POINTS_AT_ONCE // len(nodes) ** ndim
        starts = np.union1d(np.flatnonzero(np.diff(piece)) + 1, np.arange(0, len(piece), batch))
        summaries = []
        for start, stop in itertools.pairwise([*starts, len(piece)]):
            chart, target = self._pieces[piece[start]]
            boxes = zip(corner[:, start:stop], step[:, start:stop], ticks, strict=True)
            points, density = chart.place([low + size * tick for low, size, tick in boxes])
            grid = (*[len(nodes)] * ndim, stop - start)
            distances, densities = (
                np.broadcast_to(samples, grid).reshape(-1, stop - start)
                for samples in (target.distance(points), density)
            )
            summaries.append(self._summarize(distances, densities, parts))
        weight, mean, wide, narrow, low, high, bend = np.hstack(summaries).reshape(7, -1)
        offsets = np.indices([parts] * ndim).reshape(ndim, 1, -1) / parts
        step_now = np.repeat(step / parts, parts**ndim, axis=1)
        return Cells(
            piece=np.repeat(piece, parts**ndim),
            corner=(corner[..., None] + step[..., None] * offsets).reshape(ndim, -1),
            step=step_now,
            weight=weight * step_now.prod(axis=0),
            mean=mean,
            wide=wide,
            narrow=narrow,
            low=low,
            high=high,
            bend=bend,
        )

    def _summarize(self, distance: Array, density: Array, parts: int) -> Array:
        """Return the seven summaries of each parent's cells, by Simpson's rule."""
        members, simpson, slopes, bends = _stencil(self.ndim, parts)
        # Moments about a sample keep their precision on a plateau.
        anchor = distance[len(distance) // 2]
        distance = distance - anchor
        weighted = density * distance
        weight = simpson @ density
        mean = simpson @ weighted / weight
        spread = 12 * np.maximum(simpson @ (weighted * distance) / weight - mean**2, 0)
        steepest = np.minimum(np.square(slopes @ distance).max(axis=0), spread)
        wide = np.maximum(np.sqrt(np.maximum(steepest, spread - steepest)), self._flat)
        narrow = np.maximum(np.sqrt(np.minimum(steepest, spread - steepest)), 1e-3 * wide)
        samples = distance[members]
        bend = np.abs(bends @ distance).max(axis=1).sum(axis=0)
        low, high = samples.min(axis=0) + anchor, samples.max(axis=0) + anchor
        return np.array([weight, mean + anchor, wide, narrow, low, high, bend]).transpose(0, 2, 1)


@cache
def _stencil(ndim: int, parts: int) -> tuple[NDArray[np.intp], Array, Array, Array]:
    """For a grid of samples over `parts` cells a side: each cell's samples, and matrices that
    give its integral, its slope along each axis, and its second differences along each axis."""
    grid = np.arange((2 * parts + 1) ** ndim).reshape([2 * parts + 1] * ndim)
    corners = itertools.product(range(0, 2 * parts, 2), repeat=ndim)
    members = np.array([grid[tuple(slice(c, c + 3) for c in at)].ravel() for at in corners]).T
    pick = np.eye(grid.size)[members]
    simpson = np.array([[1, 4, 1]]) / 6

    def along(axis: int, rule: Any, across: Array) -> Array:
        factors = [np.array(rule) if other == axis else across for other in range(ndim)]
        return np.tensordot(reduce(np.kron, factors), pick, 1)

    slopes = np.array([along(axis, [[-1, 0, 1]], simpson)[0] for axis in range(ndim)])
    bends = np.array([along(axis, [[1, -2, 1]], np.eye(3)[::2]) for axis in range(ndim)])
    return members, along(0, simpson, simpson)[0], slopes, bends
