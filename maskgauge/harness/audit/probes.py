"""The inputs of an audit. None is longer than a few hundred voxels along any axis.

Those that name a convention are plain: square, of unit spacing, neither mask empty. So a fault
with spacing or shape cannot hide the convention, and each rule changes one thing at a time.
"""

import itertools
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy import s_
from numpy.typing import NDArray

from maskgauge.core.pair import MaskPair

Mask = NDArray[Any]

DTYPES = ("bool", "uint8", "int64", "float32")
UNEVEN = {2: (2.5, 0.75), 3: (3.0, 1.25, 0.5)}

_SIDES = {2: 20, 3: 9}
_SPARSE_SIDES = {2: 24, 3: 14}
_TELLING = {2: (80, 28), 3: (32, 9)}  # the image's side, and the block's
_HOLLOW_SEEDS = {
    2: (3, 69, 105),
    3: (11, 19, 20, 142),
}  # the fewest that tell the kinds of border apart


def mapped(pair: MaskPair, change: Callable[[Mask], Mask]) -> MaskPair:
    """Return the pair with `change` made to both masks."""
    return replace(pair, reference=change(pair.reference), prediction=change(pair.prediction))


def stored(pair: MaskPair, dtype: str) -> MaskPair:
    return mapped(pair, lambda mask: mask.astype(dtype))


def swapped(pair: MaskPair) -> MaskPair:
    return replace(pair, reference=pair.prediction, prediction=pair.reference)


def spaced(pair: MaskPair, spacing: Sequence[float]) -> MaskPair:
    return replace(pair, spacing=tuple(spacing))


def uneven(pair: MaskPair, step: float) -> MaskPair:
    """Return the pair with voxels of about `step`, whose sides have no simple ratio."""
    return spaced(pair, [step * side for side in (1.0, 0.83, 1.21)[: pair.reference.ndim]])


def lengthened(mask: Mask, axis: int) -> Mask:
    """Return the mask with as much background again before it, along one axis."""
    return np.concatenate([np.zeros_like(mask), mask], axis)


def with_far_guess(pair: MaskPair) -> MaskPair:
    """Give the empty mask one voxel, in the corner that is farthest from the other."""
    name = "prediction" if pair.reference.any() else "reference"
    guess = getattr(pair, name).copy()
    centre = np.argwhere(np.logical_or(pair.reference, pair.prediction)).mean(axis=0)
    guess[tuple(np.where(2 * centre < guess.shape, -1, 0))] = 1
    return replace(pair, **{name: guess})


def overlap(pair: MaskPair) -> bool:
    return bool(np.logical_and(pair.reference, pair.prediction).any())


def touches_edge(pair: MaskPair) -> bool:
    either = (pair.reference != 0) | (pair.prediction != 0)
    return bool(either.sum() > either[(s_[1:-1],) * either.ndim].sum())


def plain(ndim: int) -> tuple[MaskPair, ...]:
    return *inner(ndim), *on_edge(ndim)


@cache
def few(ndim: int) -> tuple[MaskPair, ...]:
    """Pairs to pad, flip and convert. The last shares more voxels than a byte can count."""
    side = _SIDES[ndim] + 2
    lopsided = _boxes((12,) * ndim, [s_[1:3, 1:9, 1:5][:ndim]], [s_[2:4, 1:4, 2:4][:ndim]])
    return *inner(ndim)[:3], balls(ndim)[0], lopsided, _cubes(ndim, side, [s_[1:-1]], [s_[2:-1]])


@cache
def inner(ndim: int) -> tuple[MaskPair, ...]:
    """Pairs clear of the image's edge, which between them separate all known conventions."""
    drawn = [*(_solid(seed, ndim) for seed in range(8)), *(_sparse(n, ndim) for n in range(12))]
    return (
        nested(ndim),
        *(mapped(pair, lambda mask: np.pad(mask, 1)) for pair in drawn),
        *balls(ndim),
        *(_hollow(seed, ndim) for seed in _HOLLOW_SEEDS[ndim]),
        # Two rank rules part only where 20 divides the count, and two more just after that.
        *(turn(_counted(n, ndim)) for n in (19, 20, 21) for turn in (replace, swapped)),
        _cubes(ndim, 11, [s_[1:10]], [s_[1:10], s_[5:6]]),
        # The voxel that lies deepest is diagonal to the hole, so only a full border has it.
        _cubes(ndim, 11, [s_[1:10]], [s_[1:10], s_[4:5]]),
        _cubes(ndim, 12, [s_[1:4]], [s_[6:11]]),
    )


@cache
def on_edge(ndim: int) -> tuple[MaskPair, ...]:
    """Pairs that tell whether the image's edge is border."""
    side = _SIDES[ndim]
    return (
        _cubes(ndim, side, [s_[:6]], [s_[:3]]),
        _cubes(ndim, side, [s_[3:]], [s_[:2]]),
        _cubes(ndim, side, [s_[:], s_[4:5]], [s_[1:3]]),
        _cubes(ndim, side, [s_[:], s_[1:2]], [s_[:], s_[side - 3 : side - 2]]),
        *(_solid(seed, ndim) for seed in (100, 101)),
    )


@cache
def nested(ndim: int) -> MaskPair:
    """A small block, off centre, inside a larger one. No flip or transposition leaves it as is."""
    blocks = [s_[1:8, 2:9, 1:9][:ndim]], [s_[2:5, 3:7, 4:6][:ndim]]
    return _boxes((10,) * ndim, *blocks)


@cache
def balls(ndim: int) -> tuple[MaskPair, ...]:
    """Round masks, for code that fails on a box. Only their borders tell 18 neighbours from 26."""
    axes = np.indices((_SPARSE_SIDES[ndim],) * ndim)

    def ball(radius: float, *centre: float) -> Mask:
        squares = sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=False))
        return np.asarray(squares <= radius**2)

    return tuple(
        MaskPair.of(ball(4.6 - step, 6.2, 6.9, 6.4), ball(2.5 + step, 8.1 - step, 5.7, 7.3))
        for step in (0, 0.7, 1.8)
    )


def shifted(ndim: int) -> MaskPair:
    """A block, and the same block further along the first axis."""
    return _boxes((8,) * ndim, [s_[1:3, 3:5, 3:5][:ndim]], [s_[4:6, 3:5, 3:5][:ndim]])


def misses(ndim: int) -> tuple[MaskPair, ...]:
    """An empty prediction, an empty reference, both empty, and misses in either corner."""
    near, *others = (_cubes(ndim, 12, [at], []) for at in (s_[1:4], s_[8:11], s_[:2], s_[10:]))
    return near, swapped(near), _cubes(ndim, 12, [], []), *others, *map(swapped, others)


@cache
def telling(ndim: int) -> tuple[MaskPair, ...]:
    """Pairs on which the conventions differ little, and the metrics much.

    A block has one stray voxel, a twin that lies far off along either end axis, or half its bulk
    again in a second lobe. They are as large as code with Python loops can bear.
    """
    side, length = _TELLING[ndim]
    near, far = s_[2 : 2 + length], s_[side - 2 - length : side - 2]
    block, rest = (near,) * ndim, (near,) * (ndim - 1)
    stray, lobe = (s_[-2:-1],) * ndim, (s_[-2 - length // 2 : -2], *(far,) * (ndim - 1))
    predictions = [block, stray], [(far, *rest)], [(*rest, far)], [block, lobe]
    pairs = [_boxes((side,) * ndim, [block], each) for each in predictions]
    return *pairs, swapped(pairs[0]), swapped(pairs[-1])


def extremes(ndim: int) -> tuple[MaskPair, ...]:
    """Single voxels, a line, and masks that fill the image."""
    full, line = _cubes(ndim, 6, [s_[:]], [s_[2:4]]), s_[3, 1:6, 3][:ndim]
    return (
        _cubes(ndim, 7, [s_[1:2]], [s_[4:5]]),
        _boxes((7,) * ndim, [line], [(s_[1:5],) * ndim]),
        full,
        swapped(full),
    )


def distant(ndim: int) -> MaskPair:
    """A distance that overflows a byte. This pair alone is not square."""
    return _boxes((5, 5, 300)[-ndim:], [(s_[1:4],) * ndim], [s_[1:3, 2:4, 280:290][-ndim:]])


def identical(ndim: int) -> tuple[MaskPair, ...]:
    pairs = (*inner(ndim)[:2], on_edge(ndim)[0], extremes(ndim)[0])
    return tuple(replace(pair, prediction=pair.reference) for pair in pairs)


def _cubes(ndim: int, side: int, first: list[slice], second: list[slice]) -> MaskPair:
    return _boxes((side,) * ndim, *([(each,) * ndim for each in some] for some in (first, second)))


def _boxes(shape: tuple[int, ...], *blocks: Sequence[Any]) -> MaskPair:
    """Draw each mask's blocks. One that lies inside an earlier one is a hole."""
    masks = np.zeros((2, *shape), bool)
    for mask, some in zip(masks, blocks, strict=True):
        for block in some:
            mask[block] ^= True
    return MaskPair.of(masks[0], masks[1])


def _solid(seed: int, ndim: int) -> MaskPair:
    """Boxes with notches, holes and a few specks."""
    side = _SIDES[ndim]
    large = [(side // 2, side), (2, 3), *[(1, 1)] * (3 + seed % 5)]
    small = [(3, side // 2), (2, 3), *[(1, 1)] * (seed % 3)]
    return _drawn(seed, (side,) * ndim, large, small)


def _sparse(seed: int, ndim: int) -> MaskPair:
    """Scattered specks, whose distances seldom tie, so that each rank rule picks its own."""
    specks = [(1, 2), *[(1, 1)] * (2 + seed * 3 // 2)]
    pair = _drawn(seed, (_SPARSE_SIDES[ndim],) * ndim, specks, [(1, 2)])
    # Some code takes only masks that overlap.
    shared = (_SPARSE_SIDES[ndim] // 2,) * ndim
    pair.reference[shared] = pair.prediction[shared] = True
    return pair


def _counted(count: int, ndim: int) -> MaskPair:
    """So many specks, each at its own distance from the one that is the prediction."""
    side = _SPARSE_SIDES[ndim]
    places = {
        sum(np.square(at)): at for at in itertools.product(range(0, side - 2, 2), repeat=ndim)
    }
    nearest, *others = (tuple(np.add(places[square], 1)) for square in sorted(places))
    return _boxes((side,) * ndim, [nearest, *others[-(count - 1) :]], [nearest])


def _hollow(seed: int, ndim: int) -> MaskPair:
    """A diamond, and the same with two holes or notches: the deepest point is inside the other."""
    side = 13
    holes = _drawn(seed, (side - 6,) * ndim, [(1, 3), (1, 2)], [(1, 1)] * (seed % 3))
    diamond = np.abs(np.indices((side,) * ndim) - side // 2).sum(axis=0) <= 5 + seed % 4
    diamond &= np.pad(np.ones((side - 2,) * ndim, bool), 1)
    return mapped(holes, lambda mask: diamond & ~np.pad(mask, 3))


def _drawn(seed: int, shape: tuple[int, ...], *sizes: Sequence[tuple[int, int]]) -> MaskPair:
    """Place boxes at random, each with sides between its two sizes. Odd seeds swap the masks."""
    # Only `random()` is promised to repeat in every Python, and published results depend on it.
    draw = random.Random(seed).random

    def box(shortest: int, longest: int) -> tuple[slice, ...]:
        lengths = [shortest + int(draw() * (longest - shortest + 1)) for _ in shape]
        starts = [int(draw() * (shape[0] - length + 1)) for length in lengths]
        return tuple(s_[start : start + n] for start, n in zip(starts, lengths, strict=True))

    pair = _boxes(shape, *([box(*size) for size in some] for some in sizes))
    return swapped(pair) if seed % 2 else pair
