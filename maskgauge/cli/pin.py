"""``maskgauge pin``: what your code or a library gives for your own files, as a baseline."""

import inspect
import shlex
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from maskgauge.cli import score
from maskgauge.cli.comparing import CallOption, PythonOption
from maskgauge.cli.console import names, note, progress

# The options of `score` that say how files are paired and read.
_READING = (
    *("labels", "ignore", "background", "map", "map_prediction", "threshold", "spacing", "unit"),
    *("axes", "ignore_placement", "layout", "pattern", "predicted_only"),
)


def main(
    reference: Annotated[Path, Argument(metavar="REFERENCE", help="A file, or a folder of them.")],
    predictions: Annotated[
        list[Path], Argument(metavar="PREDICTION...", help="A file or folder for each method.")
    ],
    adapters: Annotated[
        str,
        Option(metavar="A,B", help="Your functions, as FILE.py:NAME, or libraries."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Where to save the baseline.")
    ] = Path("baseline"),
    metrics: Annotated[
        str | None,
        Option(metavar="A,B", help="By default, a function's own, and a library's usual ones."),
    ] = None,
    dtype: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The masks' dtype in your script, if your values depend on it."
        ),
    ] = None,
    call: CallOption = None,
    python: PythonOption = None,
    **reading: Any,
) -> None:
    """Save the values that your code gives for your masks, so that `check` can see them change.

    \b
    maskgauge pin labels predictions --adapters evaluate.py:hd95 -o baseline
    maskgauge check baseline      after a refactoring or an upgrade

    Files are paired and read as `score` does. The baseline holds the masks: keep it as private.
    """
    from maskgauge.api.score import mask_pairs
    from maskgauge.core.errors import unknown
    from maskgauge.harness.functions.dtypes import NAMES
    from maskgauge.harness.functions.rows import masks_dtype
    from maskgauge.harness.functions.settling import stored
    from maskgauge.harness.runs.making import pin
    from maskgauge.reporting.run_summary import pinned_text
    from maskgauge.shapes.case import Case

    if dtype and dtype not in NAMES:
        raise unknown("dtype", dtype, NAMES)
    reading["spacing"] = names(reading["spacing"])
    given = {key: value for key, value in reading.items() if value not in (None, [])}
    chosen, asked = names(adapters) or [], names(metrics)
    pairs = mask_pairs(reference, predictions, **given)
    first = list(islice(pairs, 1))
    ndim = first[0][1].reference.ndim if first else 3
    dtype = dtype or masks_dtype(chosen, asked, ndim, call, python)
    cast = ((name, stored(pair, dtype)) for name, pair in chain(first, pairs))
    cases = (Case.from_masks(name, it.reference, it.prediction, it.spacing) for name, it in cast)
    with progress("Measuring") as report:
        run = pin(
            output,
            cases,
            adapters=chosen,
            metrics=asked,
            call=call,
            python=python,
            progress=report,
        )
    print(pinned_text(run), end="")
    note(f"\nAfter a change, `maskgauge check {shlex.quote(str(output))}` says if any value moved.")


def _with_reading_options() -> None:
    """Replace `main`'s ``**reading`` by score's own parameters, which is where Typer looks."""
    *own, _ = inspect.signature(main).parameters.values()
    scores = inspect.signature(score.main).parameters
    borrowed = [scores[name] for name in scores if name in _READING]
    vars(main)["__signature__"] = inspect.Signature([*own, *borrowed])
    main.__annotations__ |= {each.name: each.annotation for each in borrowed}


_with_reading_options()
