"""Random pairs of several balls each, of which some are found, missed, false, split or merged."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from maskgauge.shapes.case import Case
from maskgauge.shapes.charts import Array
from maskgauge.shapes.families import Draw
from maskgauge.shapes.geometry import Ball, Union

FATES = ("found", "shifted", "missed", "false", "split", "merged")

_SITE = 24.0  # the side of a square or cube that holds one lesion, well apart from the next
_SPACINGS: dict[int, list[tuple[float, ...]]] = {
    2: [(1, 1), (1.5, 0.8)],
    3: [(1, 1, 1), (1.5, 0.8, 0.8)],
}


def scattered_cases(seeds: int = len(FATES)) -> Iterator[Case]:
    """Yield pairs in 2D and 3D, on an even grid and on an uneven one.

    Each has four sites. The first lesion is found, the second meets each fate in turn, and the
    others meet any.
    """
    for ndim, uneven, seed in itertools.product((2, 3), (False, True), range(seeds)):
        name = f"lesions-{ndim}d{'-aniso' * uneven}-{seed}"
        draw = Draw(name, ndim)
        chosen = [0, seed % len(FATES), *(int(draw.between(0, len(FATES))) for _ in range(2))]
        corners = (
            np.array([0] * (ndim - 2) + [row, column]) for row in (0, 1) for column in (0, 1)
        )
        sites = [
            _site(FATES[fate], (corner + 0.5) * _SITE + draw.vector(0, 0.5), draw)
            for fate, corner in zip(chosen, corners, strict=True)
        ]
        shapes = (Union(members=[it for site in sites for it in site[side]]) for side in (0, 1))
        case = Case.from_shapes(name, *shapes, spacing=_SPACINGS[ndim][uneven], family="lesions")
        yield replace(case, traits={**case.traits, "seed": seed})


def _site(fate: str, centre: Array, draw: Draw) -> tuple[list[Ball], list[Ball]]:
    """Return the balls of the reference and of the prediction at one site."""

    def ball(offset: Array | float, radius: float) -> Ball:
        return Ball(centre=list(centre + offset), radius=radius)

    radius = draw.between(3.5, 5.5)
    whole, apart = ball(0, radius), draw.vector(5, 5.5)
    if fate == "found":
        return [whole], [ball(draw.vector(0.2, 0.8), radius + draw.between(-0.4, 0.4))]
    if fate == "shifted":  # they overlap, with an IoU below a half
        return [whole], [ball(draw.vector(0.8, 1) * radius, radius)]
    if fate in ("missed", "false"):
        return ([whole], []) if fate == "missed" else ([], [whole])
    one, two = [ball(0, radius + 2)], [ball(apart, 3.2), ball(-apart, 2.6)]
    return (one, two) if fate == "split" else (two, one)
