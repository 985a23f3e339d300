"""Real anatomy with true values: which pairs the study and the tuning use, and on which grids."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import maskgauge as mg
from maskgauge.api.shapes import shapes_in
from maskgauge.core.pair import MaskPair
from maskgauge.shapes import Mesh, TrueValue, deformed, turned_case
from maskgauge.shapes.truth.values import Truth

GRIDS = {
    "1×1×1": (1.0, 1.0, 1.0),
    "2.5×0.98×0.98": (2.5, 0.98, 0.98),
    "2×2×2": (2.0, 2.0, 2.0),
    "5×0.8×0.8": (5.0, 0.8, 0.8),
}
METRICS = [mg.Metric.parse(name) for name in ("hd", "hd95", "assd", "nsd@1", "masd", "dice")]
THIN_MM = 7.0  # an organ is thin if its mean chord is shorter
# What the tuning of subvoxel sees of the raters. The study leaves this scan out.
TUNING_SCAN = "0522c0017"
TUNING_ORGANS = (
    "Lung",
    "Mandible",
    "Spinal-Cord",
    "Parotid",
    "Orbit",
    "Optic-Nerve",
    "Lens",
    "Cochlea",
)

_DEFORMATIONS = 2
# A pair is turned up to so many times on each grid, until its boundaries add up to this in mm².
_MOST_TURNS, _AREA = 10, 40_000


class Pair(NamedTuple):
    """Two shapes of one organ, in mm. Both sides of the body have the same `organ`."""

    source: str
    name: str
    organ: str
    reference: Mesh
    prediction: Mesh


class Sampled(NamedTuple):
    """A pair's true values of `METRICS`, and its masks. Those with an empty mask are left out."""

    source: str
    name: str
    organ: str
    chord: float
    truths: list[TrueValue]
    masks: list[tuple[str, MaskPair]]
    vanished: int


def data(folder: str) -> Path:
    root = Path(os.environ.get("MASKGAUGE_DATA", ""), folder)
    if "MASKGAUGE_DATA" not in os.environ or not root.is_dir():
        raise mg.MaskgaugeError(f"set MASKGAUGE_DATA to the folder that holds {folder}/")
    return root


def raters(*, tuning: bool) -> Iterator[Pair]:
    """Yield the smoothed masks of both raters, either for the tuning or for the study."""
    root = data("headneck")
    for file in sorted(root.glob("oncologist/*/*.nrrd")):
        scan, organ = file.parent.name, file.stem.removesuffix("-Lt").removesuffix("-Rt")
        if scan == TUNING_SCAN and organ in TUNING_ORGANS if tuning else scan != TUNING_SCAN:
            files = file, root / "radiographer" / scan / file.name
            meshes = [mesh for each in files for mesh in shapes_in(each, None, []).values()]
            if len(meshes) == 2:
                yield Pair("raters", f"{scan}/{file.stem}", organ, *meshes)


def models() -> Iterator[Pair]:
    """Yield each watertight part of the modelled organs, with deformations of itself."""
    for file in sorted(data("organs").glob("*.glb")):
        for part, mesh in shapes_in(file, None, []).items():
            name = (part or file.stem.lower())[len("VH_M_") :]
            organ = name.removesuffix("_L").removesuffix("_R").replace("_", " ")
            for seed in range(_DEFORMATIONS):
                # The number of faces gives each part deformations of its own.
                other = deformed(mesh, _DEFORMATIONS * len(mesh.faces) + seed)
                yield Pair("models", f"{name}/{seed}", organ, mesh, other)


def true_values(reference: Mesh, prediction: Mesh) -> list[TrueValue]:
    """Return `METRICS`, to 0.01 mm or 0.01."""
    truth = Truth((reference, prediction), voxel=1, image=np.inf, tolerance=0.002)
    return [truth.value(metric, "boundary") for metric in METRICS]


def sampled(pair: Pair) -> Sampled:
    """Find a pair's true values, and rasterize it on each of `GRIDS`."""
    source, name, organ, *meshes = pair
    turns = int(np.clip(_AREA // pair.reference.area, 1, _MOST_TURNS))
    masks = [
        (grid, turned_case(f"{name} {grid}", *meshes, spacing=spacing, seed=seed).pair)
        for grid, spacing in GRIDS.items()
        for seed in range(turns)
    ]
    kept = [(grid, own) for grid, own in masks if own.reference.any() and own.prediction.any()]
    truths = true_values(*meshes)
    chord = 4 * pair.reference.volume / pair.reference.area
    return Sampled(source, name, organ, chord, truths, kept, len(masks) - len(kept))
