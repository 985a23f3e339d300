"""``maskgauge match``."""

import io
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from maskgauge.cli.console import names, note, show
from maskgauge.core.errors import InputError
from maskgauge.core.files import check_output, is_stream, write_output
from maskgauge.core.table import Column

_MOST_TIES_SHOWN = 20


class Edges(StrEnum):
    light = "light"
    dark = "dark"


def main(
    template: Annotated[Path, Argument(metavar="TEMPLATE", help="The outline to look for.")],
    image: Annotated[Path, Argument(metavar="IMAGE", help="The edge image to look in.")],
    fraction: Annotated[
        float, Option(help="The share of the template that must fit, in (0, 1].")
    ] = 1.0,
    edges: Annotated[
        Edges | None, Option(help="The shade of the edges in both files. By default light.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="In a file that is not binary, values above it are light.")
    ] = None,
    spacing: Annotated[
        str | None, Option(metavar="A,B,C", help="In place of the headers', in the offset's order.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.csv", help="Save every best offset.")
    ] = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE.npy", help="Save the score of every offset.")
    ] = None,
    draw: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the match, as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Find a template in an edge image, by the partial directed Hausdorff distance."""
    import numpy as np

    from maskgauge.datasets.prepare.edges import read_edges
    from maskgauge.reference.matching.match import match
    from maskgauge.reporting.formats import to_csv

    inputs = [path for path in (template, image) if path.exists()]
    for path, endings in [(output, [".csv"]), (scores, [".npy"]), (draw, [".png", ".pdf", ".svg"])]:
        if not path:
            continue
        if path.suffix.lower() not in endings and (path == draw or not is_stream(path)):
            raise InputError(f"{path}: its name must end in {' or '.join(endings)}")
        if path.exists() and any(map(path.samefile, inputs)):
            raise InputError(f"{path} is an input: choose another name")
    try:
        steps = [float(step) for step in names(spacing) or ()]
    except ValueError:
        raise InputError(f"the spacing must be numbers, not {spacing!r}") from None
    part, whole = read_edges(
        template, image, shade=edges.value if edges else None, threshold=threshold, spacing=steps
    )
    for path in filter(None, (output, scores, draw)):
        check_output(path)
    found = match(part.array, whole.array, fraction, spacing=whole.spacing)

    axes = ("x", "y", "z")[: part.array.ndim] if whole.xyz else ("slice", "row", "column")
    axes = axes[-part.array.ndim :]
    columns = [*(Column(name=axis) for axis in axes), Column(name="score")]
    if not steps:
        columns[-1] = Column(name="score", unit=whole.unit)
    first = replace(found, ties=found.ties[:_MOST_TIES_SHOWN])
    show(replace(first.table(), columns=columns))
    if len(found.ties) > _MOST_TIES_SHOWN:
        note(f"The first {_MOST_TIES_SHOWN} of {len(found.ties):,} ties. -o FILE.csv saves all.")
    if output:
        write_output(output, to_csv(replace(found.table(), columns=columns)))
    if scores:
        content = io.BytesIO()
        np.save(content, found.scores)
        write_output(scores, content.getvalue())
    if draw:
        from maskgauge.reporting.figures.matches import match_figure
        from maskgauge.reporting.figures.style import figure_bytes

        figure = match_figure(part.array, whole.array, found, axes=axes, spacing=whole.spacing)
        write_output(draw, figure_bytes(figure, draw.suffix[1:].lower()))
