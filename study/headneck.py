"""How far the conventions spread on real outlines: two raters' organs in head-and-neck CT."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import maskgauge as mg
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets import store
from maskgauge.datasets.results import Scores
from maskgauge.reporting.figures.style import COLOURS, MARKERS, new_figure
from maskgauge.reporting.scores.gaps import gap_findings, gaps_table
from maskgauge.reporting.scores.words import metric_heading, signature

TITLE = "The conventions on real outlines"
METRICS = ["hd", "hd95", "assd", "masd", "nsd@2"]
CONVENTIONS = ["monai", "medpy", "deepmind", "meshmetrics", "subvoxel"]
CREDIT = (
    "Masks from google-deepmind/tcia-ct-scan-dataset (CC BY 4.0; Nikolov et al., "
    "arXiv:1809.04430), labelled by radiographers and arbitrated by a radiation oncologist."
)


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
            source and source.replace(path=Path(source.path).relative_to(root).as_posix())
            for source in (pair.reference, pair.prediction)
        )
        assert reference
        pairs.append(pair.replace(key="", reference=reference, prediction=prediction))
    store.save(replace(result.scores, pairs=pairs), folder)


def tables(folder: Path) -> list[Table]:
    """Return the spread of each metric, HD95 by organ, and the widest gaps explained."""
    scores = store.load(folder)
    counts = Counter(scores.statuses[0].tolist())
    scope = (
        f"{counts['ok']} of {counts.total()} pairs from {len(scores.cases)} scans. Left out: "
        f"{counts['miss'] + counts['false-positive']} with one mask empty, "
        f"{counts['both-empty']} with both."
    )
    return [
        replace(table, label=f"headneck-{table.label}", notes=[*table.notes, scope, CREDIT])
        for table in (_spread(scores), _organs(scores), gaps_table(scores))
    ]


def findings(folder: Path) -> list[str]:
    """Return how far the convention moves the means, and single pairs."""
    scores = store.load(folder)
    values, names = _measured(scores)[1], list(scores.settings.conventions)
    sentences = []
    for metric in ("hd95", "assd"):
        own = values[..., scores.settings.metrics.index(metric)]
        means = own.mean(axis=0)
        low, high = (
            f"{means[at]:.2f} {scores.unit} under {names[at]}"
            for at in (means.argmin(), means.argmax())
        )
        sentences.append(
            f"The mean {metric} between two raters runs from {low} to {high}. On "
            f"{_wide(own).sum()} of {len(own)} pairs, the conventions differ by over a tenth."
        )
    return [*sentences, gap_findings(scores)[-1]]


def _wide(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return for each pair whether its gap is over a tenth of its largest value."""
    return np.asarray(np.ptp(values, axis=1) > 0.1 * values.max(axis=1))


def _measured(scores: Scores) -> tuple[NDArray[np.str_], NDArray[np.float64]]:
    """Return the organs, and the values as (pair, convention, metric), where both masks exist."""
    both = scores.statuses[0] == "ok"
    organs = np.array([entry.label for entry in scores.every_entry()])
    return organs[both], scores.values("exclude")[0, both]


def _spread(scores: Scores) -> Table:
    values = _measured(scores)[1]
    rows: list[list[Cell]] = []
    for index, metric in enumerate(scores.settings.metrics):
        own = values[..., index]
        gaps, wide = np.ptp(own, axis=1), float(100 * _wide(own).mean())
        spread = [float(np.median(gaps)), float(gaps.max()), wide]
        rows.append([metric_heading(scores, metric), *own.mean(axis=0).tolist(), *spread])
    names = ("metric", *scores.settings.conventions, "median gap", "widest gap")
    return Table(
        label="spread",
        title="Means on real head-and-neck outlines, and the gap between conventions on one pair",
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
    scores = store.load(folder)
    means = {organ: own.mean(axis=0) for organ, own in _hd95_by_organ(scores).items()}
    organs = sorted(means, key=lambda organ: float(means[organ].mean()))
    values = np.array([means[organ] for organ in organs])
    figure = new_figure(3.4)
    axes = figure.subplots()
    axes.hlines(organs, values.min(axis=1), values.max(axis=1), color="0.8", zorder=0)
    for name, own, colour, marker in zip(
        scores.settings.conventions, values.T, COLOURS, MARKERS, strict=False
    ):
        axes.plot(own, organs, marker, color=colour, markersize=4.5, fillstyle="none", label=name)
    axes.set_xlim(left=0)
    axes.set_xlabel(f"Mean HD95 between two raters ({scores.unit})")
    figure.legend(loc="outside upper center", ncols=5, handletextpad=0, columnspacing=0.4)
    figure.supxlabel("Masks: Nikolov et al., arXiv:1809.04430 (CC BY 4.0)", fontsize=6)
    return {"headneck-organs": figure}
