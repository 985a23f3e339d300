"""Making a pair smaller for as long as it still shows the same thing."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes

_MOST_TRIES = 400
_SHORTEST_SIDE = 3
_FEW_VOXELS = 16


def shrink(pair: MaskPair, shows: Callable[[MaskPair], bool]) -> MaskPair:
    """Return a smaller pair of the same sort that `shows` accepts, or else `pair`.

    No mask becomes empty, reaches the image's edge or stops being square: each of those could
    bring out another fault, to be mistaken for this one.
    """
    empty, on_edge = _emptiness(pair), probes.touches_edge(pair)
    tried: set[str] = set()
    while True:
        for smaller in _smaller(pair):
            if _emptiness(smaller) != empty or probes.touches_edge(smaller) > on_edge:
                continue
            if len(tried) >= _MOST_TRIES:
                return pair
            if (key := smaller.digest()) not in tried:
                tried.add(key)
                if shows(smaller):
                    pair = smaller
                    break
        else:
            return pair


def _emptiness(pair: MaskPair) -> tuple[bool, bool]:
    return not pair.reference.any(), not pair.prediction.any()


def _smaller(pair: MaskPair) -> Iterator[MaskPair]:
    """Yield the boldest steps first."""
    shape = pair.reference.shape
    every = range(len(shape))
    for axes in [every] if len(set(shape)) == 1 else [[axis] for axis in every]:
        side = shape[axes[0]]
        for count in dict.fromkeys([side // 2, side // 4 or 1, 1]):
            if side - count >= _SHORTEST_SIDE:
                starts = [*itertools.product((0, side - count), repeat=len(axes))]
                starts += [(start,) * len(axes) for start in range(1, side - count, count)]
                for some in starts:
                    yield _without(pair, dict(zip(axes, some, strict=True)), count)
    for names in (["reference", "prediction"], ["reference"], ["prediction"]):
        masks = {name: getattr(pair, name) for name in names}
        for part in _parts(np.any(list(masks.values()), axis=0)):
            yield replace(pair, **{name: mask * ~part for name, mask in masks.items()})


def _without(pair: MaskPair, starts: dict[int, int], count: int) -> MaskPair:
    """Cut `count` slices out of some axes."""

    def cut(mask: probes.Mask) -> probes.Mask:
        for axis, start in starts.items():
            mask = np.delete(mask, slice(start, start + count), axis)
        return mask

    return probes.mapped(pair, cut)


def _parts(mask: probes.Mask) -> Iterator[probes.Mask]:
    """Yield what might be cleared: each half, each outer slice, and at last each voxel."""
    if not mask.any():
        return
    for grid in np.indices(mask.shape):
        low, high = grid[mask].min(), grid[mask].max()
        if low < high:
            middle = (low + high) // 2
            yield from (grid <= middle, grid > middle, grid == low, grid == high)
    if mask.sum() <= _FEW_VOXELS:
        numbers = np.arange(mask.size).reshape(mask.shape)
        yield from (numbers == number for number in numbers[mask])
