"""Splitting a mask into numbered objects, and counting what two such maps share.

After the labelling, all work is on runs of equal voxels, so it grows with the image and never with
the number of objects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Integers = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Components:
    """Objects numbered from 1 in a C-ordered array. Row 0 of each table is the background.

    Attributes
    ----------
    zones
        The same numbers on each object's dilation.
    """

    numbers: NDArray[Any]
    zones: NDArray[Any]
    count: int

    @staticmethod
    def of_mask(mask: Mask, connectivity: int, dilation: int = 0) -> "Components":
        """Return the groups of voxels that are connected in the dilated mask."""
        import cc3d

        neighbours = connectivity if mask.ndim == 3 else 4 if connectivity == 6 else 8
        # Given bool, cc3d 4.1 takes a path that miscounts some images, and fails on some volumes.
        grown = np.ascontiguousarray(dilated(mask, dilation)).view(np.uint8)
        zones, count = cc3d.connected_components(grown, connectivity=neighbours, return_N=True)
        return Components(zones * mask if dilation else zones, zones, count)

    @staticmethod
    def of_instances(values: NDArray[Any]) -> "Components":
        """Return an object for each value but 0, numbered in the order of their first voxels."""
        starts, lengths = _runs(values := np.ascontiguousarray(values))
        own = values.reshape(-1)[starts]
        found, first, inverse = np.unique(own, return_index=True, return_inverse=True)
        first[found == 0] = -1
        table = np.argsort(np.argsort(first)).astype(np.uint32) + found.all()
        numbers = np.repeat(table[inverse], lengths).reshape(values.shape)
        return Components(numbers, numbers, int(np.count_nonzero(found)))

    def joined(self, keys: Integers) -> "Components":
        """Return one object for all those with the same key, and none for those with key 0."""
        found, table = np.unique(keys, return_inverse=True)
        if len(found) == len(keys):
            return self
        numbers = table.astype(self.numbers.dtype)[self.numbers]
        zones = numbers if self.zones is self.numbers else table.astype(numbers.dtype)[self.zones]
        return Components(numbers, zones, len(found) - 1)

    def without_dust(self, voxels: int) -> "Components":
        """Return the objects of more than so many voxels."""
        return self.joined(np.arange(self.count + 1) * (self.voxels > voxels)) if voxels else self

    def bridged(self, other: "Components", order: Sequence[int]) -> "Components":
        """Join the objects for which the first of `other` that they touch is the same.

        Objects touch at a face or an edge. The first is the one whose zone starts first, with the
        axes in `order`.
        """
        if self.count < 2 or not other.count:
            return self
        ranks = Components.of_instances(other.zones.transpose(order)).numbers
        ranks = ranks.transpose(np.argsort(order))
        beyond = np.uint32(other.count + 1)
        # Numbered backwards, the first within reach is the largest, which a dilation finds.
        reached = dilated(np.where(other.numbers, beyond - ranks, 0), 1)
        own, backwards, _ = overlaps(self.numbers, reached)
        keys = np.zeros(self.count + 1, np.intp)
        np.maximum.at(keys, own, backwards)
        return self.joined(np.where(keys, keys + self.count, np.arange(self.count + 1)))

    @cached_property
    def _rows(self) -> tuple[Integers, Integers, Integers]:
        """The start, length and number of each run that is not background."""
        starts, lengths = _runs(self.numbers)
        own = self.numbers.reshape(-1)[starts].astype(np.intp)
        return starts[own > 0], lengths[own > 0], own[own > 0]

    @cached_property
    def voxels(self) -> Integers:
        """Each object's size."""
        _, lengths, own = self._rows
        return np.bincount(own, lengths, self.count + 1).astype(np.intp)

    @cached_property
    def boxes(self) -> tuple[Integers, Integers]:
        """Each object's lowest corner, and one past its highest, as (object, axis)."""
        starts, lengths, own = self._rows
        shape = self.numbers.shape
        low = np.full((len(shape), self.count + 1), max(shape))
        high = np.zeros_like(low)
        ends = np.unravel_index(starts + lengths - 1, shape)
        for axis, places in enumerate(np.unravel_index(starts, shape)):
            np.minimum.at(low[axis], own, places)
            np.maximum.at(high[axis], own, ends[axis] + 1)
        return low.T, high.T


def without_gaps(first: Mask, second: Mask, reach: int) -> tuple[Mask, Mask]:
    """Drop the planes, rows and columns that lie more than `reach` from any voxel of two masks.

    Objects that were apart stay apart, and none changes. A whole-body scan with a few small
    lesions shrinks to a small part of its box.
    """
    for axis in range(first.ndim):
        others = tuple(other for other in range(first.ndim) if other != axis)
        used = first.any(axis=others) | second.any(axis=others)
        kept = np.convolve(used, np.ones(2 * reach + 1))[reach:-reach] > 0
        if 0 < kept.sum() < 0.8 * len(kept):
            first, second = first.compress(kept, axis), second.compress(kept, axis)
    return first, second


def overlaps(first: NDArray[Any], second: NDArray[Any]) -> tuple[Integers, Integers, Integers]:
    """Return, in order, each pair of numbers above 0 that share voxels, and how many they share."""
    starts, lengths = _runs(first, second)
    one, other = (array.reshape(-1)[starts].astype(np.intp) for array in (first, second))
    both, base = (one > 0) & (other > 0), other.max() + 1
    pairs, inverse = np.unique(one[both] * base + other[both], return_inverse=True)
    return pairs // base, pairs % base, np.bincount(inverse, lengths[both]).astype(np.intp)


def dilated(array: NDArray[Any], times: int) -> NDArray[Any]:
    """Return the largest value within so many steps of the 18-neighbourhood, or of 3×3 in 2D.

    That neighbourhood is three squares, and a square is one step along each of two axes.
    """
    for _ in range(times):
        along_last = _spread(array, -1)
        square = _spread(along_last, -2)
        if array.ndim == 3:
            np.maximum(square, _spread(np.maximum(along_last, _spread(array, -2)), 0), out=square)
        array = square
    return array


def _spread(array: NDArray[Any], axis: int) -> NDArray[Any]:
    result = array.copy()
    source, target = array.swapaxes(0, axis), result.swapaxes(0, axis)
    np.maximum(target[1:], source[:-1], out=target[1:])
    np.maximum(target[:-1], source[1:], out=target[:-1])
    return result


def _runs(*arrays: NDArray[Any]) -> tuple[Integers, Integers]:
    """Return the start and length of each stretch of a row along which no array changes."""
    begins = np.zeros(arrays[0].size, bool)
    for array in arrays:
        flat = array.reshape(-1)
        begins[1:] |= flat[1:] != flat[:-1]
    begins[:: arrays[0].shape[-1]] = True
    starts = np.flatnonzero(begins)
    return starts, np.diff(starts, append=len(begins))
