"""Where the libraries disagree on lesion metrics, volumes and outlines, on unions of balls."""

from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import fmean

import maskgauge as mg
from maskgauge.adapters.faults import departure
from maskgauge.adapters.table import BUILT_IN, REFERENCE
from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.runs.run import Reading, SavedCase, Series, of_lesions, short_lesions
from maskgauge.reporting.scores.words import listed
from maskgauge.shapes import suite

TITLE = "Where the libraries disagree on lesions"

_SHOWN = ("lesion-f1", "pq", "lesion-dice", "lesion-hd95", "cldice")
_EMPTY = {"empty-prediction-3d": "the prediction", "empty-both-3d": "both"}


def measure(folder: Path) -> None:
    """Run the suite with every library that offers one of its metrics."""
    lesions = suite("lesions")
    rows = [row for row in BUILT_IN if row != REFERENCE and any(map(row.call, lesions.metrics))]
    mg.save_run(mg.run_suite(lesions, adapters=rows), folder)


@cache
def _load(folder: Path) -> tuple[mg.Run, list[Series], list[SavedCase]]:
    """Return the run, its libraries, and the 3D shapes, which every library takes."""
    run = mg.load_run(folder)
    volumes = [case for case in run.cases if case.truths and case.traits["ndim"] == 3]
    return run, [each for each in run.series if not each.is_reference], volumes


def _on_shapes(run: mg.Run, series: Series) -> list[Reading]:
    readings = (each for metric in series.metrics for each in run.readings(series, metric))
    return [it for it in readings if it.case.truths and it.outcome.status != "unsupported"]


def _mean(series: Series, metric: str, cases: list[SavedCase]) -> float | None:
    offered = metric in series.metrics
    return fmean(series.outcome(case.name, metric).value for case in cases) if offered else None


def _disputed(libraries: list[Series], metric: str, cases: list[SavedCase]) -> int:
    """Count the cases on which some two libraries give different values."""
    offering = [each for each in libraries if metric in each.metrics]
    return sum(
        not all(
            case.close(metric, first, second, TOLERANCES["float32"])
            for first, second in combinations((it.outcome(case.name, metric) for it in offering), 2)
        )
        for case in cases
    )


def tables(folder: Path) -> list[Table]:
    """Return each library's means, its conformance, and its answers for empty masks."""
    run, libraries, volumes = _load(folder)
    ours = next(each for each in run.series if each.name == "reference face-border")
    scoring = [it for it in (*libraries, ours) if set(it.metrics) & {*_SHOWN}]

    def table(
        label: str, title: str, names: list[str], rows: list[list[Cell]], *notes: str
    ) -> Table:
        columns = [Column(name=name) for name in names]
        signature = run.signature([*libraries, ours])
        return Table(
            label=label, title=title, columns=columns, rows=rows, notes=notes, signature=signature
        )

    means: list[list[Cell]] = [
        [it.label, short_lesions(it.lesions) or "default", *(_mean(it, m, volumes) for m in _SHOWN)]
        for it in scoring
    ]
    means.append(
        ["pairs in dispute", None, *(str(_disputed(libraries, m, volumes)) for m in _SHOWN)]
    )
    return [
        table(
            "lesion-means",
            f"Each library's mean on the same {len(volumes)} pairs in 3D",
            ["adapter", "lesion choices", *_SHOWN],
            means,
            "With penalty=exclude, a missed or false lesion costs nothing in a lesion-wise mean. "
            "By default it makes a lesion-wise distance infinite. - is not offered.",
            "A pair is in dispute if two libraries differ on it by more than 1e-5, relatively.",
        ),
        table(
            "lesion-conformance",
            "Each library against maskgauge and the truth, under its own choices",
            ["adapter", "version", "values", "equal", "error in pq", "error in lesion-dice", "why"],
            [_conformance(run, each) for each in libraries],
            "On the balls in 2D and 3D. An error is the mean absolute deviation from the value of "
            "the continuous shapes.",
        ),
        table(
            "lesion-empty",
            "What each library gives for empty masks in 3D",
            ["empty", "adapter", *_SHOWN],
            [
                [said, each.label, *(each.outcome(case, metric).cell for metric in _SHOWN)]
                for case, said in _EMPTY.items()
                for each in scoring
            ],
            "A name is the exception that the call raises.",
        ),
    ]


def _conformance(run: mg.Run, series: Series) -> list[Cell]:
    readings = _on_shapes(run, series)
    errors = (
        [abs(it.deviation) for it in readings if it.metric == metric and it.deviation is not None]
        for metric in ("pq", "lesion-dice")
    )
    causes = (
        f"{metric}: {known.cause if known else 'Not yet traced.'}"
        for metric in dict.fromkeys(it.metric for it in readings if not it.conforms)
        for known in [departure(series.adapter, metric, series.library)]
    )
    return [
        *(series.adapter, series.library.version),
        *(len(readings), sum(it.conforms for it in readings)),
        *(fmean(each) if each else None for each in errors),
        " ".join(causes) or None,
    ]


def findings(folder: Path) -> list[str]:
    run, libraries, volumes = _load(folder)

    def span(metric: str) -> str:
        means = sorted(
            (_mean(it, metric, volumes) or 0, it.label) for it in libraries if metric in it.metrics
        )
        return " to ".join(f"{mean:.3g} ({name})" for mean, name in (means[0], means[-1]))

    readings = [each for series in libraries for each in _on_shapes(run, series)]
    off = dict.fromkeys(f"{it.metric} in {it.series.label}" for it in readings if not it.conforms)
    shared = [name for name in run.metrics if sum(name in it.metrics for it in libraries) > 1]
    agreed = [name for name in shared if not _disputed(libraries, name, volumes)]
    counting = [each for each in libraries if any(map(of_lesions, each.metrics))]
    return [
        f"On the same {len(volumes)} pairs in 3D, the mean lesion-wise Dice runs from "
        f"{span('lesion-dice')}, and the lesion F1 from {span('lesion-f1')}.",
        f"The {len(counting)} adapters that match lesions do so in "
        f"{len({each.lesions for each in counting})} ways. Of the {len(shared)} metrics that "
        f"several offer, they agree in 3D on {listed(agreed) if agreed else 'none'}.",
        f"Under each library's own choices, {sum(it.conforms for it in readings):,} of "
        f"{len(readings):,} values equal maskgauge's."
        + (f" The others are of {listed(list(off))}." if off else ""),
    ]
