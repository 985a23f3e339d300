"""How far the conventions spread on real outlines: two raters' organs in head-and-neck CT."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import maskgauge as mg
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets import saving
from maskgauge.datasets.scores import Scores
from maskgauge.reporting.scores.gaps import gaps_table
from maskgauge.reporting.scores.words import metric_heading, signature

METRICS = ["hd", "hd95", "assd", "masd", "nsd@2"]
CONVENTIONS = ["monai", "medpy", "deepmind", "meshmetrics", "subvoxel"]
CREDIT = (
    "Masks from google-deepmind/tcia-ct-scan-dataset (CC BY 4.0; Nikolov et al., arXiv:1809.04430), "
    "labelled by radiographers and arbitrated by a radiation oncologist."
)
_FILE = "scores.json"


def measure(folder: Path) -> None:
    """Score the radiographers' outlines against the oncologist's."""
    if "MASKGAUGE_DATA" not in os.environ:
        raise mg.MaskgaugeError("set MASKGAUGE_DATA to the folder that holds headneck/")
    root = Path(os.environ["MASKGAUGE_DATA"], "headneck")
    result = mg.score(
        root / "oncologist", root / "radiographer", metrics=METRICS, conventions=CONVENTIONS
    )
    if result.errors:
        raise mg.MaskgaugeError(result.errors[0])
    # The keys change with every edit of the code, and the paths with the machine.
    pairs = []
    for pair in result.scores.pairs:
        reference, prediction = (
            source and replace(source, path=Path(source.path).relative_to(root).as_posix())
            for source in (pair.reference, pair.prediction)
        )
        assert reference
        pairs.append(replace(pair, key="", reference=reference, prediction=prediction))
    saving.save(replace(result.scores, pairs=pairs), folder / _FILE)


def tables(folder: Path) -> list[Table]:
    """Return the spread of each metric, HD95 by organ, and the widest gaps explained."""
    scores = saving.load(folder / _FILE)
    statuses = scores.statuses()[0]
    scope = (
        f"{(statuses == 'ok').sum()} of {len(statuses)} pairs from {len(scores.cases)} scans. Left out: "
        f"{(statuses == 'miss').sum()} with one mask empty, {(statuses == 'both-empty').sum()} with both."
    )
    return [
        replace(table, label=f"headneck-{table.label}", notes=[*table.notes, scope, CREDIT])
        for table in (_spread(scores), _organs(scores), gaps_table(scores))
    ]


def _measured(scores: Scores) -> tuple[NDArray[np.str_], NDArray[np.float64]]:
    """Return the organs, and the values as (pair, convention, metric), where both masks exist."""
    both = scores.statuses()[0] == "ok"
    organs = np.array([entry.label for entry in scores.every_entry()])
    return organs[both], scores.values("exclude")[0, both]


def _spread(scores: Scores) -> Table:
    values = _measured(scores)[1]
    rows: list[list[Cell]] = []
    for index, metric in enumerate(scores.settings.metrics):
        own = values[..., index]
        gaps, largest = np.ptp(own, axis=1), own.max(axis=1)
        wide = float(100 * np.mean(gaps > 0.1 * largest))
        spread = [float(np.median(gaps)), float(gaps.max()), wide]
        rows.append([metric_heading(scores, metric), *own.mean(axis=0).tolist(), *spread])
    names = ("metric", *scores.settings.conventions, "median gap", "widest gap")
    return Table(
        label="spread",
        title="The mean under each convention on real head-and-neck outlines, and the gap on one pair",
        columns=[
            *(Column(name=name) for name in names),
            Column(name="gap over a tenth", unit="% of pairs", digits=0),
        ],
        rows=rows,
        notes=[
            "A pair's gap is its largest value less its smallest, and a tenth is of the largest."
        ],
        signature=signature(scores, empty=False),
    )


def _hd95_by_organ(scores: Scores) -> dict[str, NDArray[np.float64]]:
    """Return each organ's values as (pair, convention), with left and right together."""
    labels, values = _measured(scores)
    organs = np.array([label.removesuffix("-Lt").removesuffix("-Rt") for label in labels.tolist()])
    hd95 = values[..., scores.settings.metrics.index("hd95")]
    return {organ: hd95[organs == organ] for organ in sorted(set(organs.tolist()))}


def _organs(scores: Scores) -> Table:
    return Table(
        label="organs",
        title=f"Mean HD95 in {scores.unit} between two raters, by organ",
        columns=[
            Column(name=name, digits=2) for name in ("organ", "pairs", *scores.settings.conventions)
        ],
        rows=[
            [organ, len(own), *own.mean(axis=0).tolist()]
            for organ, own in _hd95_by_organ(scores).items()
        ],
        signature=signature(scores, empty=False),
    )


def figures(folder: Path) -> dict[str, Figure]:
    """Return each organ's mean HD95 under each convention."""
    scores = saving.load(folder / _FILE)
    means = {organ: own.mean(axis=0) for organ, own in _hd95_by_organ(scores).items()}
    organs = sorted(means, key=lambda organ: float(means[organ].mean()))
    values = np.array([means[organ] for organ in organs])
    figure = Figure(figsize=(3.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.hlines(organs, values.min(axis=1), values.max(axis=1), color="0.8", zorder=0)
    colours = ["#0072B2", "#56B4E9", "#D55E00", "#E69F00", "#000000"]  # Okabe and Ito's
    for name, own, colour, marker in zip(
        scores.settings.conventions, values.T, colours, "os^vx", strict=True
    ):
        axes.plot(own, organs, marker, color=colour, markersize=4.5, fillstyle="none", label=name)
    axes.set_xlim(left=0)
    axes.set_xlabel(f"Mean HD95 between two raters ({scores.unit})", fontsize=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(fontsize=7, frameon=False, loc="lower right")
    figure.supxlabel("Masks: Nikolov et al., arXiv:1809.04430 (CC BY 4.0)", fontsize=6)
    return {"headneck-organs": figure}
