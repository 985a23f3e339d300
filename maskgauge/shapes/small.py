"""Inputs small enough to check on paper. They have no true values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import s_
from numpy.typing import NDArray

from maskgauge.shapes.case import Case

# A name, the masks' shape, the blocks of the reference and of the prediction, and the spacing.
# A block that lies inside an earlier one is a hole.
_Row = tuple[str, tuple[int, ...], list[Any], list[Any], Sequence[float] | None]

_DEGENERATE: list[_Row] = [
    ("empty-reference", (8, 8), [], [s_[2:5, 2:6]], None),
    ("empty-prediction", (8, 8), [s_[2:5, 2:6]], [], None),
    ("empty-both", (8, 8), [], [], None),
    ("full-reference", (8, 8), [s_[:]], [s_[2:5, 2:6]], None),
    ("full-both", (8, 8), [s_[:]], [s_[:]], None),
    ("pixel-same", (5, 5), [s_[2, 2]], [s_[2, 2]], None),
    ("pixel-different", (7, 7), [s_[1, 1]], [s_[4, 5]], None),
    ("touching-edge", (8, 8), [s_[0:4, 2:8]], [s_[0:6, 3:8]], None),
    ("non-square", (4, 9), [s_[1:3, 1:7]], [s_[1:3, 1:7]], None),
    ("one-voxel-thick", (1, 12, 12), [s_[0, 2:9, 2:9]], [s_[0, 3:6, 3:7]], None),
]
_PROBES: list[_Row] = [
    ("outlier", (3, 32), [s_[1, 1:11]], [s_[1, 1:11], s_[1, 30]], None),
    ("line", (3, 12), [s_[1, 1]], [s_[1, 1:6]], None),
    ("nest", (11, 11), [s_[1:10, 1:10]], [s_[3:8, 3:8]], None),
    ("step", (5, 5, 5), [s_[1, 2, 2]], [s_[2, 2, 2]], (3, 1, 1)),
    ("spur", (12, 12), [s_[2:7, 2:7]], [s_[2:7, 2:7], s_[10, 10]], None),
    ("hole", (13, 13), [s_[1:12, 1:12]], [s_[1:12, 1:12], s_[6, 6]], None),
    ("edge", (8, 8), [s_[0:5, 0:5]], [s_[0:3, 0:4]], None),
    ("full", (6, 6), [s_[:]], [s_[:, 0:3]], None),
    ("A", (12, 12), [s_[2:9, 2:9]], [s_[3:6, 3:7]], None),
    ("A-aniso", (12, 12), [s_[2:9, 2:9]], [s_[3:6, 3:7]], (2, 0.5)),
    ("V-aniso", (8, 8, 8), [s_[1:7, 1:7, 1:7]], [s_[2:4, 2:5, 2:6]], (3, 1, 0.5)),
    ("empty-prediction-3d", (6, 6, 6), [s_[1:4, 1:4, 1:5]], [], None),
    ("empty-both-3d", (6, 6, 6), [], [], None),
]
_STORED_AGAIN = ("A", "pixel-same")
_FOREGROUNDS = {"uint8-255": np.uint8(255), "uint8": np.uint8(1), "float32": np.float32(1)}


def small_cases() -> list[Case]:
    """Return the degenerate cases and the probes."""
    cases = [
        Case.from_masks(name, _mask(shape, first), _mask(shape, second), spacing, family=family)
        for family, rows in {"degenerate": _DEGENERATE, "probe": _PROBES}.items()
        for name, shape, first, second, spacing in rows
    ]
    pairs = {case.name: case.pair for case in cases}
    return cases + [
        Case.from_masks(
            f"{name}-{storage}",
            pairs[name].reference * foreground,
            pairs[name].prediction * foreground,
            family="probe",
        )
        for name in _STORED_AGAIN
        for storage, foreground in _FOREGROUNDS.items()
    ]


def _mask(shape: tuple[int, ...], blocks: list[Any]) -> NDArray[np.bool_]:
    mask = np.zeros(shape, dtype=bool)
    for block in blocks:
        mask[block] ^= True
    return mask
