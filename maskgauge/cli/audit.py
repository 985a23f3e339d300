"""``maskgauge audit``."""

import json
from typing import Annotated

import typer

from maskgauge.cli.console import names


def main(
    target: Annotated[
        str,
        typer.Argument(
            help="ADAPTER[==VERSION], FILE.py:FUNCTION, FILE.py:CLASS.METHOD or module:function."
        ),
    ],
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What the function computes. For an adapter, A,B or by default all.",
        ),
    ] = None,
    call: Annotated[
        str | None,
        typer.Option(
            metavar="EXPRESSION",
            help="The call, with reference, prediction and spacing. By default it is worked out.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")] = False,
    ndim: Annotated[
        int | None, typer.Option(metavar="2|3", help="For code that is meant for only 2D or 3D.")
    ] = None,
    dtypes: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Those it is documented to take. Others can only be traps."
        ),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="When a call on small masks has hung.")
    ] = 20,
    python: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Run it in this interpreter. It needs no maskgauge."),
    ] = None,
) -> None:
    """Name an implementation's convention, and find its faults. Exit 1 only for a fault.

    \b
    maskgauge audit monai
    maskgauge audit medpy==0.4.0
    maskgauge audit evaluate.py:hausdorff95 --metric hd95
    maskgauge audit evaluate.py --metric hd95 --call "run(prediction, reference, spacing)[1]"

    How to call a function is worked out from its signature and by trial. Of a file, only the
    statements that the function needs are run, in a temporary folder.
    """
    from maskgauge.harness.audit.auditing import audit
    from maskgauge.reporting.audits import audit_text

    found = audit(
        target,
        names(metric),
        call=call,
        ndim=ndim,
        dtypes=names(dtypes),
        timeout=timeout,
        python=python,
    )
    print(json.dumps(found.to_json(), indent=1) + "\n" if as_json else audit_text(found), end="")
    if found.faults:
        raise typer.Exit(1)
