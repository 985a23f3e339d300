"""Time `mesh` and `subvoxel` beside pymeshmetrics, on a folder of real pairs."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import maskgauge as mg
from benchmarks.cases import Case
from benchmarks.page import publish
from benchmarks.peers import Peer
from benchmarks.speed import real
from benchmarks.stopwatch import Lap, race
from maskgauge.cli.console import note
from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.table import Cell, Column, Table

ROUNDS = 2
_OURS = {"mesh": "meshmetrics", "subvoxel": "subvoxel"}


def timed(case: Case, peer: Peer) -> list[float]:
    """Return the best seconds of the peer, then of each of our conventions."""
    masks = case.masks()
    first = peer.load(case, masks)
    if not isinstance(first, Lap):
        raise MaskgaugeError(f"pymeshmetrics on {case.name}: {first}")
    measure = partial(mg.measure, *masks, case.metric, spacing=case.spacing)
    ours = race([partial(measure, convention=name) for name in _OURS.values()], ROUNDS)
    theirs = min(first.seconds, *(peer.lap().seconds for _ in range(ROUNDS - 1)))
    value = ours[0].result[case.metric]
    if not math.isclose(value, first.result[0], rel_tol=TOLERANCES[peer.adapter.precision]):
        raise MaskgaugeError(f"{case.name}: mesh gives {value}, pymeshmetrics {first.result[0]}")
    return [theirs, *(each.seconds for each in ours)]


def table(seconds: list[list[float]]) -> Table:
    columns = np.transpose(seconds)
    rows: list[list[Cell]] = [
        [
            *(name, 1e3 * float(np.median(own)), float(own.sum())),
            *(float(np.median(ratios)), float(columns[0].sum() / own.sum()), float(ratios.min())),
        ]
        for name, own in zip(["pymeshmetrics", *_OURS], columns, strict=True)
        for ratios in [columns[0] / own]
    ]
    return Table(
        label="speed-surfaces",
        title=f"HD95 on surfaces, for {len(seconds)} real pairs",
        columns=[
            Column(name="job"),
            Column(name="median", unit="ms", digits=1),
            Column(name="all pairs", unit="s", digits=2),
            *(Column(name=f"times faster, {of}", digits=1) for of in ("median", "all", "lowest")),
        ],
        rows=rows,
        notes=["mesh gives pymeshmetrics' value on every pair."],
    )


def main(folder: Annotated[Path, typer.Argument(help="Two folders of real masks.")]) -> None:
    """Print the timings as Markdown. Stop if `mesh` differs from pymeshmetrics."""
    peer, seconds = Peer("meshmetrics"), []
    for case in real(folder):
        seconds.append(own := timed(case, peer))
        note(f"{case.name}: mesh {own[0] / own[1]:.1f} times, subvoxel {own[0] / own[2]:.1f}")
    peer.close()
    publish("surfaces", "Surfaces", "python -m benchmarks.surfaces DATA/headneck", table(seconds))


if __name__ == "__main__":
    typer.run(main)
