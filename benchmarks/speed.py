"""Time `mg.measure` beside every peer, on generated pairs or on a folder of real ones."""

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import maskgauge as mg
from benchmarks.cases import Case, Mask, generated
from benchmarks.page import publish
from benchmarks.peers import PEERS, Peer
from benchmarks.stopwatch import Lap, lap
from maskgauge.cli.console import names, note
from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.io.reading import read

ROUNDS = 4
_OUT_OF_THE_RACE = 3  # a peer this many times slower than the best, and over a second, runs once
_FAST_PEERS = ("exacta", "mikan")
_FIVE_METRICS = ["hd", "hd95", "assd", "masd", "nsd@2"]


@dataclass(frozen=True, kw_only=True)
class Timing:
    """One case. `ours` is measured under the definition of the `fastest` peer."""

    case: Case
    voxels: int
    peers: dict[str, Lap | str]
    fastest: str
    ours: Lap
    reading: float
    everything: float
    disagreeing: list[str]

    def seconds(self, peer: str) -> float:
        found = self.peers[peer]
        return found.seconds if isinstance(found, Lap) else math.nan

    @property
    def ratio(self) -> float:
        return self.seconds(self.fastest) / self.ours.seconds


def real(folder: Path) -> Iterator[Case]:
    """Yield the non-empty pairs of a folder that holds two folders with the same file names."""
    first, second = sorted(path for path in folder.iterdir() if path.is_dir())
    for file in sorted(path.relative_to(first) for path in first.rglob("*") if path.is_file()):
        reference, prediction = read(first / file), read(second / file)
        masks = (
            np.ascontiguousarray(reference.array != 0),
            np.ascontiguousarray(prediction.array != 0),
        )
        if all(mask.any() for mask in masks):
            spacing = reference.spacing or (1.0,) * masks[0].ndim
            yield Case(name=str(file), masks=partial(tuple, masks), spacing=spacing)  # type: ignore[arg-type]


def our_job(case: Case, masks: tuple[Mask, Mask], peer: Peer) -> Callable[[], list[float]]:
    convention, metric, spacing = peer.adapter.convention, case.metric, case.spacing
    if case.labels == 1:
        return lambda: [mg.measure(*masks, metric, convention=convention, spacing=spacing)[metric]]
    labels = partial(mg.measure_labels, *masks, metric, convention=convention, spacing=spacing)
    return lambda: [values[metric] for values in labels().values()]


def timed(case: Case, peers: list[Peer]) -> Timing:
    """Interleave the contestants, and keep each one's best lap."""
    masks = case.masks()
    first = {peer: peer.load(case, masks) for peer in peers}
    laps = {peer: found for peer, found in first.items() if isinstance(found, Lap)}
    disagreeing = [
        peer.adapter.name
        for peer, found in laps.items()
        if not np.allclose(
            found.result,
            our_job(case, masks, peer)(),
            rtol=TOLERANCES[peer.adapter.precision],
            atol=0,
        )
    ]
    limit = max(1, _OUT_OF_THE_RACE * min(found.seconds for found in laps.values()))
    ours = {
        peer: lap(our_job(case, masks, peer), memory=True)
        for peer, found in laps.items()
        if found.seconds < limit
    }
    for _ in range(ROUNDS):
        for peer in ours:
            laps[peer] = _better(laps[peer], peer.lap())
            ours[peer] = _better(ours[peer], lap(our_job(case, masks, peer)))
    fastest = min(ours, key=lambda peer: laps[peer].seconds)
    raw = [mask.ravel(order="K").view(np.uint8) for mask in masks]
    everything = partial(mg.compare, *masks, _FIVE_METRICS, spacing=case.spacing)
    return Timing(
        case=case,
        voxels=masks[0].size,
        peers={peer.adapter.name: laps.get(peer, found) for peer, found in first.items()},
        fastest=fastest.adapter.name,
        ours=ours[fastest],
        reading=lap(lambda: [mask.max() for mask in raw]).seconds,
        everything=min(lap(everything).seconds for _ in range(2)) if case.labels == 1 else math.nan,
        disagreeing=disagreeing,
    )


def _better(old: Lap, new: Lap) -> Lap:
    return replace(old, seconds=min(old.seconds, new.seconds))


def _mean(timings: list[Timing]) -> float:
    return statistics.geometric_mean(timing.ratio for timing in timings)


def by_case(timings: list[Timing]) -> Table:
    def row(timing: Timing) -> list[Cell]:
        best = timing.peers[timing.fastest]
        assert isinstance(best, Lap)
        others = [
            f"{name} {f'{1e3 * found.seconds:.4g}' if isinstance(found, Lap) else found}"
            for name, found in timing.peers.items()
            if name != timing.fastest and found != "unsupported"
        ]
        return [
            *(
                timing.case.name,
                timing.voxels / 1e6,
                1e3 * timing.reading,
                1e3 * timing.ours.seconds,
            ),
            *(timing.fastest, 1e3 * best.seconds, timing.ratio),
            *(timing.ours.megabytes, best.megabytes, ", ".join(others)),
        ]

    raced = [t for t in timings if any(name.startswith(_FAST_PEERS) for name in t.peers)] or timings
    worst = min(timings, key=lambda timing: timing.ratio)
    differing = [f"{t.case.name} ({', '.join(t.disagreeing)})" for t in timings if t.disagreeing]
    return Table(
        label="speed",
        title="maskgauge beside the fastest peer of each case",
        columns=[
            Column(name="case"),
            Column(name="Mvoxel", digits=2),
            Column(name="reading", unit="ms", digits=2),
            Column(name="maskgauge", unit="ms", digits=2),
            Column(name="fastest peer"),
            Column(name="peer", unit="ms", digits=2),
            Column(name="times faster", digits=1),
            Column(name="our memory", unit="MB", digits=0),
            Column(name="peer's memory", unit="MB", digits=0),
            Column(name="other peers", unit="ms"),
        ],
        rows=[row(timing) for timing in timings],
        notes=[
            f"Geometric mean: {_mean(raced):.1f} times, over {len(raced)} cases, without any in "
            f"which only slow peers compete. Lowest: {worst.ratio:.1f} ({worst.case.name}).",
            "The metric is HD95 on the face border, unless a case names other points or Dice; "
            "filled masks are timed with hd. Each peer runs in its own process, and maskgauge is "
            "timed under the fastest peer's definition. Reading is NumPy's max over both masks on "
            "one core. Memory is the peak that one call adds.",
            f"Values differ on {'; '.join(differing)}." if differing else "All values agree.",
        ],
    )


def medians(timings: list[Timing]) -> Table:
    def row(name: str, seconds: list[float]) -> list[Cell]:
        ratios = [each / timing.ours.seconds for each, timing in zip(seconds, timings, strict=True)]
        return [name, 1e3 * float(np.median(seconds)), float(np.median(ratios)), min(ratios)]

    summary = by_case(timings)
    return Table(
        label="speed-real",
        title=f"HD95 on {len(timings)} real pairs",
        columns=[
            Column(name="job"),
            Column(name="median", unit="ms", digits=1),
            Column(name="median ratio to maskgauge", digits=1),
            Column(name="lowest ratio", digits=1),
        ],
        rows=[
            row("reading both masks", [timing.reading for timing in timings]),
            row("maskgauge", [timing.ours.seconds for timing in timings]),
            row("maskgauge, 5 metrics × 3 conventions", [timing.everything for timing in timings]),
            *(row(name, [timing.seconds(name) for timing in timings]) for name in timings[0].peers),
        ],
        notes=[summary.notes[0], summary.notes[-1]],
    )


def main(
    folder: Annotated[Path | None, typer.Argument(help="Two folders of real masks.")] = None,
    peers: Annotated[str | None, typer.Option(help="Only these peers, as a,b.")] = None,
    only: Annotated[str, typer.Option(help="Only cases whose name holds this.")] = "",
    seed: int = 1,
) -> None:
    """Print the timings as Markdown. Exit 1 if a peer's value differs from ours."""
    started = cache(Peer)
    timings = []
    for case in real(folder) if folder else generated(seed):
        offered = PEERS[case.points if mg.Metric.parse(case.metric).needs_convention else "overlap"]
        chosen = [name for name in offered if name in (names(peers) or offered)]
        if only in case.name and chosen:
            timings.append(timing := timed(case, [started(name) for name in chosen]))
            note(f"{case.name}: {timing.ratio:.1f} times {timing.fastest}")
    options = f" --peers {peers}" * bool(peers) + f" --only '{only}'" * bool(only)
    if folder:
        everything = 1e3 * statistics.median(timing.everything for timing in timings)
        headline = (
            f"On {len(timings)} real pairs of organs, HD95 is {_mean(timings):.1f} times as fast "
            "as in the fastest other library, as a geometric mean. Five metrics under three "
            f"conventions take {everything:.1f} ms on the median pair."
        )
        command = f"python -m benchmarks.speed DATA/{folder.name}{options}"
        publish("real", "Real pairs", command, medians(timings), headline=headline)
    else:
        command = f"python -m benchmarks.speed --seed {seed}{options}"
        publish("generated", "Generated pairs", command, by_case(timings))
    raise typer.Exit(any(timing.disagreeing for timing in timings))


if __name__ == "__main__":
    typer.run(main)
