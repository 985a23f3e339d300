"""``maskgauge score``: the user's own files or folders."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from maskgauge.cli.console import names, note, progress

_MOST_ERRORS = 10


def main(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A file, or a folder of them.")],
    predictions: Annotated[
        list[Path], Argument(metavar="PREDICTION...", help="A file or folder for each method.")
    ],
    metrics: Annotated[
        str | None, Option(metavar="A,B", help="By default dice,hd,hd95,assd,nsd@2.")
    ] = None,
    conventions: Annotated[
        str | None,
        Option(metavar="A,B", help="Presets or signatures. By default monai,medpy,deepmind."),
    ] = None,
    empty: Annotated[
        str,
        Option(
            metavar="POLICY", help="For empty masks: inf, diagonal, brats, exclude or a penalty."
        ),
    ] = "inf",
    labels: Annotated[
        list[str] | None,
        Option(
            "--labels",
            "--label",
            metavar="LABELS",
            help="Labels, as 1,2, or a named union, as whole=1,2,4. Repeat it for more.",
        ),
    ] = None,
    renames: Annotated[
        list[str] | None, Option("--map", metavar="OLD=NEW", help="Rename a value in every file.")
    ] = None,
    map_prediction: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename a value in the predictions.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="In a probability map, values above it are foreground.")
    ] = None,
    spacing: Annotated[
        str | None,
        Option(
            metavar="A,B,C",
            help="In place of the headers': x,y,z for NIfTI, NRRD and MetaImage, "
            "else (slices,)rows,columns. One number serves every axis.",
        ),
    ] = None,
    unit: Annotated[
        str | None, Option(help="The unit of --spacing, or the one to convert the headers' to.")
    ] = None,
    layout: Annotated[
        str, Option(help="cases: each file is a case. organs: files are CASE/ORGAN.")
    ] = "auto",
    ignore_placement: Annotated[
        bool,
        Option(
            "--ignore-placement",
            help="Compare voxel by voxel, whatever a prediction's header says.",
        ),
    ] = False,
    adapters: Annotated[
        str | None, Option(metavar="A,B", help="Send the same masks through these real libraries.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.csv",
            help="Save every value, the tables and a methods paragraph. The job can then resume.",
        ),
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Print every table, the digests and the methods paragraph.")
    ] = False,
    workers: Annotated[
        int | None, Option(help="How many cases to work on at once. By default one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Score your own masks under each convention, and see whether the conclusion survives.

    Exit 1: a real library departed from its convention. 2: a file could not be scored.
    """
    from maskgauge.api.score import UnscoredWarning, score
    from maskgauge.reporting.formats import printable
    from maskgauge.reporting.scores.libraries import library_faults
    from maskgauge.reporting.scores.result import Output

    lists = {
        "metrics": metrics,
        "conventions": conventions,
        "adapters": adapters,
        "spacing": spacing,
    }
    given: dict[str, Any] = {key: names(text) for key, text in lists.items() if text is not None}
    warnings.simplefilter("ignore", UnscoredWarning)
    with progress("Pairs scored") as report:
        result = score(
            reference,
            predictions,
            **given,
            empty=empty,
            labels=labels or (),
            map=renames or (),
            map_prediction=map_prediction or (),
            threshold=threshold,
            unit=unit,
            layout=layout,
            ignore_placement=ignore_placement,
            output=output,
            workers=workers,
            scheduler=scheduler,
            progress=report,
        )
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
    if result.errors:
        raise typer.Exit(2)
    if library_faults(result.scores):
        raise typer.Exit(1)
