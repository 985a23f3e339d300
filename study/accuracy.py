"""How far each convention lies from the truth, and which of its choices put it there."""

from dataclasses import replace
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import maskgauge as mg
from maskgauge.adapters.table import BUILT_IN
from maskgauge.cli.console import progress
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.areas import area_weighted
from maskgauge.datasets.gaps import walk
from maskgauge.harness.runs.run import SavedCase, short_name
from maskgauge.reference.measurement import Measurement
from maskgauge.reference.reductions import reduce
from maskgauge.reporting.figures.heat import heat_map
from maskgauge.reporting.figures.pairs import pair_distances, picked_points
from maskgauge.reporting.page import most_disputed
from maskgauge.shapes import Ellipsoid
from study.errors import CONVENTIONS, INTERVALS, Errors, Floats, columns, load

TITLE = "How far each convention lies from the truth"

_METRICS = ("hd", "hd95", "mhd", "assd", "masd", "nsd@2")
_CHOICES = ("points", "weights", "percentile rule", "pooling")
_SPLIT_METRICS = ("hd95", "assd", "nsd@2")
_SPLITS = "data/accuracy/splits.csv"
_BY_AREA = mg.PRESETS["deepmind"]
_UNITS = "Distances are in voxels (each pair's finest step), and nsd is a fraction."
_TRUTH = (
    "The truth weights by length or area, and takes the larger direction's percentile, "
    "so pooling counts as error."
)


def measure(folder: Path) -> None:
    """Run the full suite, and split each convention's error among its choices."""
    published = [
        mg.Convention(points=points, percentile="linear")
        for points in ("full-border", "corner-grid")
    ]
    with progress("The full suite") as report:
        run = mg.run_suite("full", conventions=[*CONVENTIONS, *published], progress=report)
    if run.missing:
        raise mg.MaskgaugeError(f"the study needs every library: {run.missing}")
    mg.save_run(run, folder)
    save_splits(folder)


def save_splits(folder: Path) -> None:
    """Save `split` for each pair of the run, less the choices that never move a value."""
    rows = pd.DataFrame([split(case) for case in load(folder).cases]).fillna(0)
    text = rows.loc[:, rows.any()].to_csv(index=False, float_format="%.5g", lineterminator="\n")
    write_atomically(folder / _SPLITS, text)


def split(case: SavedCase) -> dict[str, float]:
    """Return what each choice adds to a value, in voxels, by ``CONVENTION METRIC FIELD``.

    These are the steps of ``maskgauge score``, with the other sign: they lead from a convention
    to the nearest one that has the truth's choices.
    """
    pair, added = case.pair, {}
    measurement = Measurement(pair)
    by_area = cache(lambda voxels: area_weighted(measurement, voxels, pair.spacing))
    for name, key in product(CONVENTIONS, _SPLIT_METRICS):
        metric, start = mg.Metric.parse(key), mg.PRESETS[name]
        values = {"start": measurement.value(metric, start)}
        for field, reached in walk(start, start if start.weights == "size" else _BY_AREA):
            if field == "points":
                values["weights"] = reduce(metric, start, *by_area(start))
            values[field], start = measurement.value(metric, reached), reached
        for (_, before), (field, after) in pairwise(values.items()):
            added[f"{name} {key} {field}"] = round((before - after) / case.voxel(key), 9)
    return added


@cache
def _splits(folder: Path) -> Any:
    return pd.read_csv(folder / _SPLITS)


def parts(folder: Path, name: str, metric: str) -> list[Floats]:
    """Return what each of `_CHOICES` adds to each case's error. The points have the rest of it."""
    error = load(folder).of(name, metric)
    others = [
        np.zeros_like(error) + np.asarray(_splits(folder).get(f"{name} {metric} {field}", 0))
        for field in ("weights", "percentile", "directions")
    ]
    return [error - sum(others), *others]


def _scope(errors: Errors) -> str:
    sizes = errors.trait("size")
    return (
        f"{len(errors.cases)} pairs of masks in 2D and 3D, from {errors.draws.max() + 1} drawn "
        f"pairs of shapes, with radii of {sizes.min():.0f} to {sizes.max():.0f} voxels. In "
        f"{(errors.families == 'island').sum()}, the prediction has a stray island."
    )


def _libraries(name: str) -> str:
    """Name the libraries whose HD95 is that of a preset."""
    hd95, wanted = mg.Metric.parse("hd95"), mg.PRESETS[name]
    sharing = (
        row.distribution
        for row in BUILT_IN
        if row.call(hd95) and replace(row.convention, nsd=wanted.nsd) == wanted
        if row.name != "reference"
    )
    return ", ".join(dict.fromkeys(sharing)) or "maskgauge"


def hd95_table(folder: Path) -> Table:
    """Return the one table that most readers need."""
    errors = load(folder)
    rows: list[list[Cell]] = []
    for name in CONVENTIONS:
        own = errors.of(name, "hd95")
        sizes = np.abs(own)
        plain = errors.mean(sizes, errors.families != "island")
        means = [*errors.bias_and_error(own), plain.value, plain.margin]
        rows.append([name, _libraries(name), *means, float(sizes.max())])
    return Table(
        label="hd95",
        title="The error of HD95 under each convention, in voxels",
        columns=[
            *(Column(name=name) for name in ("convention", "computed by")),
            *columns("bias", "mean absolute", "without islands", digits=2),
            Column(name="largest", digits=2),
        ],
        rows=sorted(rows, key=lambda row: row[4] or 0),
        notes=[_scope(errors), _TRUTH, INTERVALS],
        signature=errors.signature(CONVENTIONS),
    )


def _definitions(errors: Errors) -> Table:
    return Table(
        label="study-conventions",
        title="The conventions of this study",
        columns=[Column(name=name) for name in ("convention", "points, and choices beside them")],
        rows=[[name, short_name(mg.PRESETS[name])] for name in ("skimage", *CONVENTIONS)],
        notes=["Unless stated: unit weights, the linear percentile, the larger direction."],
        signature=errors.signature(("skimage", *CONVENTIONS)),
    )


def _every_metric(errors: Errors) -> Table:
    names = ("skimage", *CONVENTIONS)
    return Table(
        label="accuracy",
        title="The error of each metric under each convention",
        columns=[
            *(Column(name=name) for name in ("metric", "convention", "truth")),
            *columns("bias", "mean absolute"),
        ],
        rows=[
            [metric, name, errors.series(name).held_to, *errors.bias_and_error(own)]
            for metric in _METRICS
            for name in names
            for own in [errors.of(name, metric)]
        ],
        notes=[
            *(_UNITS, _TRUTH, INTERVALS),
            "skimage measures filled masks, so it is held to the filled shapes' truth.",
        ],
        signature=errors.signature(names),
    )


def _split(folder: Path, *, signed: bool) -> Table:
    errors = load(folder)
    rows: list[list[Cell]] = []
    for metric in _SPLIT_METRICS:
        for name in CONVENTIONS:
            found = parts(folder, name, metric)
            means = [errors.mean(part if signed else np.abs(part)) for part in found]
            rows.append([metric, name, *(n for each in means for n in (each.value, each.margin))])
    return Table(
        label="split-bias" if signed else "split-size",
        title="What each choice adds to the bias"
        if signed
        else "How far each choice moves a value",
        columns=[Column(name="metric"), Column(name="convention"), *columns(*_CHOICES)],
        rows=rows,
        notes=[
            "Choices are changed one at a time, from the convention's to the truth's, as "
            "maskgauge score explains a gap. Weights change first: the same border voxels are "
            "weighted by the boundary's area round them. Points include the raster itself.",
            "The four add up to the bias." if signed else "Each is a mean absolute change.",
            *(_UNITS, INTERVALS),
        ],
        signature=errors.signature(CONVENTIONS),
    )


def _families(errors: Errors, metric: str) -> Table:
    families = list(dict.fromkeys(errors.families.tolist()))
    return Table(
        label=f"families-{metric}",
        title=f"The bias of {metric.upper()} by family of shapes, in voxels",
        columns=[Column(name=name, digits=2) for name in ("convention", *families)],
        rows=[
            [name, *(float(own[errors.families == family].mean()) for family in families)]
            for name in CONVENTIONS
            for own in [errors.of(name, metric)]
        ],
        signature=errors.signature(CONVENTIONS),
    )


def tables(folder: Path) -> list[Table]:
    errors = load(folder)
    splits = [_split(folder, signed=signed) for signed in (True, False)]
    families = [_families(errors, metric) for metric in ("hd95", "assd")]
    return [hd95_table(folder), _definitions(errors), *splits, *families, _every_metric(errors)]


def findings(folder: Path) -> list[str]:
    errors = load(folder)

    def ranked(metric: str, digits: int) -> str:
        means = {name: errors.mean(np.abs(errors.of(name, metric))) for name in CONVENTIONS}
        ours = means.pop("subvoxel")
        best, *_, worst = sorted(means, key=lambda name: means[name].value)
        return (
            f"{metric.upper()} is off by {means[best]:.{digits}f} voxels under the closest "
            f"library's convention ({best}), by {means[worst]:.{digits}f} under the farthest "
            f"({worst}), and by {ours:.{digits}f} under subvoxel."
        )

    moved = {
        choice: max(np.abs(parts(folder, name, "hd95")[index]).mean() for name in CONVENTIONS)
        for index, choice in enumerate(_CHOICES)
    }
    order = ", ".join(f"{c} {moved[c]:.2f}" for c in sorted(moved, key=lambda c: -moved[c]))
    values = np.array([errors.of(name, "hd95") for name in CONVENTIONS if name != "subvoxel"])
    gaps, island = np.ptp(values, axis=0), errors.families == "island"
    return [
        f"On average, {ranked('hd95', 2)}",
        f"On one pair, the libraries' HD95 values differ by {np.median(gaps[~island]):.2f} voxels "
        f"at the median. With a stray island they differ by up to {gaps[island].max():.1f}, "
        "as it holds over 5% of the boundary for some and not for others.",
        f"The most that one choice moves HD95 on average, in voxels: {order}.",
        ranked("assd", 3),
    ]


def figures(folder: Path) -> dict[str, Figure]:
    errors = load(folder)
    case = most_disputed(errors.run)
    assert case
    shape = Ellipsoid(centre=(5.3, 5.6), radii=(3.2, 4.6), rotation=0.5)
    return {
        "points": picked_points(shape, (12, 12)),
        "bias-hd95": heat_map(_families(errors, "hd95"), "Bias of HD95 (voxels)", limit=0.5),
        "bias-assd": heat_map(_families(errors, "assd"), "Bias of ASSD (voxels)", limit=0.5),
        "one-pair": pair_distances(case.pair, case.truths["boundary"]["hd95"].value),
    }
