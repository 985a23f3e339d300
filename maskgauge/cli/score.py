"""``maskgauge score``: the user's own files or folders."""

import gc
import os
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from maskgauge.cli.console import names, note, progress
from maskgauge.datasets.worker_start import ENVIRONMENT

_MOST_ERRORS = 10
_LISTS = ("metrics", "conventions", "adapters", "spacing")

Text = str | None
Texts = list[str] | None


def _option(metavar: str, text: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=text)


def main(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A file, or a folder of them.")],
    predictions: Annotated[
        list[Path], Argument(metavar="PREDICTION...", help="A file or folder for each method.")
    ],
    output: Annotated[
        Path | None,
        _option(
            "FILE.csv",
            "Save every value, the tables and a methods paragraph. The job can then resume.",
            "--output",
            "-o",
        ),
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Print every table, the digests and the methods paragraph.")
    ] = False,
    protocol: Annotated[
        Text,
        _option(
            "NAME", "A challenge's official scoring (see `maskgauge list`), or your own FILE.toml."
        ),
    ] = None,
    metrics: Annotated[Text, _option("A,B", "By default dice,hd,hd95,assd,nsd@2.")] = None,
    conventions: Annotated[
        Text, _option("A,B", "Presets or signatures. By default monai,medpy,deepmind.")
    ] = None,
    tolerance: Annotated[
        Texts, _option("LABEL=T", "Each label's tolerance for the metric nsd, as liver=5,*=2.")
    ] = None,
    lesions: Annotated[
        Text,
        _option("RULES", "For lesion metrics: a preset or choices, as 'connectivity=6 match=iou'."),
    ] = None,
    instances: Annotated[
        bool,
        Option("--instances", help="Each value is one object. Match them, whatever their numbers."),
    ] = False,
    empty: Annotated[
        Text,
        _option(
            "POLICY", "For empty masks: inf (the default), diagonal, brats, exclude or a penalty."
        ),
    ] = None,
    when: Annotated[
        Texts,
        _option(
            "CASE:METRIC=V", "A value for a miss, false-positive or both-empty, as miss:hd95=90."
        ),
    ] = None,
    labels: Annotated[
        Texts,
        _option(
            "LABELS",
            "Labels (1,2 or 1-3), a named union (whole=1,2,4), organs, or nnU-Net's "
            "dataset.json. Repeat it for more.",
            "--labels",
            "--label",
        ),
    ] = None,
    ignore: Annotated[
        Texts, _option("VALUE", "Voxels where the reference has this value do not count.")
    ] = None,
    background: Annotated[
        Text, _option("VALUE", "The value that is background, if not 0. With none, 0 is a class.")
    ] = None,
    map: Annotated[Texts, _option("OLD=NEW", "Rename a value in every file.")] = None,
    map_prediction: Annotated[
        Texts, _option("OLD=NEW", "Rename a value in the predictions.")
    ] = None,
    threshold: Annotated[
        float | None, _option("T", "In a probability map, values above it are foreground.")
    ] = None,
    spacing: Annotated[
        Text,
        _option(
            "A,B,C",
            "In place of the headers': x,y,z for a format with a header, else "
            "(slices,)rows,columns. One number serves every axis.",
        ),
    ] = None,
    unit: Annotated[
        Text, _option("UNIT", "The unit of --spacing, or the one to convert the headers' to.")
    ] = None,
    axes: Annotated[
        Text,
        _option(
            "ORDER", "The axis order of a file with no header beside one with a header, as zyx."
        ),
    ] = None,
    ignore_placement: Annotated[
        bool,
        Option(
            "--ignore-placement",
            help="Compare voxel by voxel, whatever a prediction's header says.",
        ),
    ] = False,
    layout: Annotated[
        Text, _option("LAYOUT", "cases: each file is a case. organs: files are CASE/ORGAN.")
    ] = None,
    pattern: Annotated[
        Texts,
        _option(
            "PATTERN", "Where a name has its case, as '{case}_gt'. Repeat it for other folders."
        ),
    ] = None,
    predicted_only: Annotated[
        bool, Option("--predicted-only", help="Score only the cases that every method predicted.")
    ] = False,
    average: Annotated[
        Text,
        _option(
            "RULE",
            "labels (the default): each label's mean first, as nnU-Net does. Or cases, values, "
            "or pooled for overlap counts.",
        ),
    ] = None,
    ranking: Annotated[
        Text, _option("RULE", "mean (the default), rank-then-aggregate or significance.")
    ] = None,
    weights: Annotated[
        Texts, _option("METRIC=W", "What each metric's rank counts overall, as dice=2,hd95=1.")
    ] = None,
    tie_break: Annotated[
        Text, _option("METRIC", "The mean that settles an overall tie, as dice or dice/tumour.")
    ] = None,
    adapters: Annotated[
        Text, _option("A,B", "Send the same masks through these real libraries.")
    ] = None,
    workers: Annotated[
        int | None,
        _option("N", "How many cases to work on at once. By default, and at most, one a core."),
    ] = None,
    scheduler: Annotated[Text, _option("ADDRESS", "Run on this Dask scheduler's workers.")] = None,
) -> None:
    """Score your own masks under each convention, and see whether the conclusion survives.

    Exit 1: a real library departed from its convention. 2: a file could not be scored.
    """
    given: dict[str, Any] = {
        key: names(value) if key in _LISTS else value
        for key, value in locals().items()
        if key != "details" and value is not None and value != []
    }

    os.environ.update(ENVIRONMENT)
    from maskgauge.api.outputs import Output
    from maskgauge.api.score import UnscoredWarning, score
    from maskgauge.reporting.formats import printable
    from maskgauge.reporting.scores.libraries import library_failures, library_faults

    gc.freeze()  # Or the results would bring on a sweep of the imports.
    warnings.simplefilter("ignore", UnscoredWarning)
    with progress("Pairs scored") as report:
        result = score(**given, progress=report)
    print(result.text(details=details), end="", flush=True)
    if output:
        tables = Output(csv=output).beside("md")
        note(
            f"\nEvery value is in {output}; the tables, digests and methods paragraph in {tables}."
        )
    elif not details:
        note("\n--details adds every table and a methods paragraph; -o FILE.csv saves every value.")
    for error in result.errors[:_MOST_ERRORS]:
        note(f"maskgauge: {printable(error)}")
    if len(result.errors) > _MOST_ERRORS:
        note(f"maskgauge: and {len(result.errors) - _MOST_ERRORS} more, which --details lists")
    if result.errors or library_failures(result.scores):
        raise typer.Exit(2)
    if library_faults(result.scores):
        raise typer.Exit(1)
