"""The Hausdorff distance of two point sets, beside SciPy's early-break search and its k-d tree."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import directed_hausdorff

import maskgauge as mg
from benchmarks.page import publish
from benchmarks.stopwatch import race
from maskgauge.core.table import Cell, Column, Table
from maskgauge.reference.distances import Floats


def ours(a: Floats, b: Floats) -> float:
    return mg.measure_points(a, b, "hd")["hd"]


def early_break(a: Floats, b: Floats) -> float:
    return float(max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]))


def tree(a: Floats, b: Floats) -> float:
    return float(max(KDTree(y).query(x, workers=-1)[0].max() for x, y in [(a, b), (b, a)]))


def pairs() -> Iterator[tuple[str, Floats, Floats, bool]]:
    """Yield named pairs, and whether a default k-d tree finishes on them in seconds."""
    random = np.random.default_rng(0)
    for count, dimensions in [(10, 2), (100, 2), (1000, 2), (10**4, 3), (10**5, 3), (2000, 64)]:
        a, b = random.random((2, count, dimensions))
        yield "uniform", a, b, True
    a, b = random.normal(size=(2, 10**5, 3))
    yield "normal", a, b, True
    yield "normal, far apart", a, b + 20, False
    a, b = (x[:20_000] / np.linalg.norm(x[:20_000], axis=1, keepdims=True) for x in (a, b))
    yield "spheres, a little apart", a, b + 0.05, True
    yield "the same points", a, a, True
    for count in (2000, 20_000):
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        yield "concentric circles", 100 * circle, 90 * circle, True


def rows(rounds: int = 3) -> Iterator[list[Cell]]:
    for name, a, b, with_tree in pairs():
        ours(a, b)
        jobs = [ours, early_break, tree][: 2 + with_tree]
        laps = race((partial(job, a, b) for job in jobs), rounds)
        if not all(math.isclose(lap.result, laps[0].result, rel_tol=1e-12) for lap in laps):
            raise SystemExit(f"the values differ on {name}: {[lap.result for lap in laps]}")
        times = [*(1e3 * lap.seconds for lap in laps), None][:3]
        fastest = min(lap.seconds for lap in laps[1:])
        yield [f"{name}, {len(a):,} points in {a.shape[1]}D", *times, fastest / laps[0].seconds]


if __name__ == "__main__":
    contestants = ("maskgauge", "directed_hausdorff", "KDTree")
    table = Table(
        label="points-speed",
        title="The Hausdorff distance of two point sets, both ways",
        columns=[
            Column(name="sets"),
            *(Column(name=name, unit="ms") for name in contestants),
            Column(name="times faster", digits=1),
        ],
        rows=list(rows()),
        notes=["The ratio is to the faster of SciPy's two ways. All give the same values."],
    )
    publish("points", "Point sets", "python -m benchmarks.points", table)
