"""The named suites: which cases are measured, and with which metrics."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.kinds import kinds_of
from maskgauge.core.metric import Metric
from maskgauge.shapes.case import Case
from maskgauge.shapes.families import FAMILIES, random_case
from maskgauge.shapes.geometry import Ball, Shell
from maskgauge.shapes.scattered import scattered_cases
from maskgauge.shapes.small import small_cases

SUITES = {
    "published": "the three pairs of discs, P1 to P3",
    "quick": "those, degenerate cases, probes, and each family of shapes in 2D and 3D",
    "full": "those, and sweeps over size, resolution, anisotropy and sub-voxel phase",
    "lesions": "empty masks, and balls that are found, missed, false, split or merged",
}
SWEEPS = ("size", "resolution", "anisotropy", "phase")

_PUBLISHED_METRICS = ("hd", "hd95", "mhd", "assd", "masd", "nsd@2", "dice")
_METRICS = (
    *("hd", "hd95", "hd0", "hd100", "mhd", "assd", "masd", "nsd@1", "nsd@2"),
    *("asd:from-ref", "asd:from-pred", *kinds_of("overlap")),
)
_LESION_METRICS = (
    *("lesion-f1", "pq", "lesion-dice", "lesion-hd95", "lesion-precision", "lesion-recall"),
    *("sq", "rq", "lesion-masd", "reference-count", "prediction-count"),
    *("reference-volume", "prediction-volume", "volume-difference", "cldice", "apl@1"),
)


@dataclass(frozen=True, kw_only=True)
class Suite:
    """Cases with distinct names, and the metrics to measure on each."""

    name: str
    cases: tuple[Case, ...]
    metrics: tuple[Metric, ...] = tuple(map(Metric.parse, _METRICS))

    def __post_init__(self) -> None:
        object.__setattr__(self, "cases", tuple(self.cases))
        if not self.cases or not all(isinstance(case, Case) for case in self.cases):
            raise InputError("a suite needs one or more cases, each a maskgauge.Case")
        metrics = dict.fromkeys(Metric.parse_all(self.metrics).values())
        object.__setattr__(self, "metrics", tuple(metrics))
        for name, count in Counter(case.name for case in self.cases).items():
            if count > 1:
                raise InputError(f"{count} cases are named {name!r}: each needs its own name")


def suite(name: str) -> Suite:
    """Return the suite of a name in `SUITES`.

    Parameters
    ----------
    name : str

    Returns
    -------
    Suite

    Examples
    --------
    >>> [case.name for case in suite("published").cases]
    ['P1', 'P2', 'P3']
    """
    if name not in SUITES:
        raise unknown("suite", name, SUITES)
    if name == "lesions":
        empty = (case for case in small_cases() if case.name.startswith("empty"))
        metrics = tuple(map(Metric.parse, _LESION_METRICS))
        return Suite(name=name, cases=(*empty, *scattered_cases()), metrics=metrics)
    cases = _published()
    if name == "published":
        return Suite(name=name, cases=cases, metrics=tuple(map(Metric.parse, _PUBLISHED_METRICS)))
    cases += (*small_cases(), *_samples())
    return Suite(name=name, cases=(*cases, *_sweeps()) if name == "full" else cases)


def _published() -> tuple[Case, ...]:
    pairs = {
        "P1": (
            Ball(centre=(64, 64), radius=40),
            Shell(centre=(64, 64), radius=40, hole_radius=15),
            128,
        ),
        "P2": (Ball(centre=(64, 60), radius=40), Ball(centre=(64, 66), radius=35), 128),
        "P3": (Ball(centre=(20, 19), radius=6), Ball(centre=(20, 21), radius=4), 40),
    }
    return tuple(
        Case.from_shapes(name, first, second, shape=(side, side), family="published")
        for name, (first, second, side) in pairs.items()
    )


def _samples() -> Iterator[Case]:
    for ndim, seeds, size in ((2, (0, 1), None), (3, (0,), 8)):
        for family, anisotropic, seed in product(FAMILIES, (False, True), seeds):
            yield random_case(family, seed, ndim=ndim, anisotropic=anisotropic, size=size)


@dataclass(frozen=True, kw_only=True)
class _Design:
    """The levels of each sweep. Every level is run on every family with the same seeds."""

    seeds: int
    size: float
    sizes: tuple[float, ...]
    coarse_size: float
    refinements: tuple[float, ...]
    anisotropies: tuple[float, ...]
    phases: tuple[float, ...]


_DESIGNS = {
    2: _Design(
        seeds=4,
        size=12,
        sizes=(4, 8, 16, 32),
        coarse_size=8,
        refinements=(1, 2, 4, 8),
        anisotropies=(1, 2, 3, 4),
        phases=(0, 0.125, 0.25, 0.5),
    ),
    3: _Design(
        seeds=3,
        size=8,
        sizes=(4, 8, 14),
        coarse_size=5,
        refinements=(1, 2, 3),
        anisotropies=(1, 2, 4),
        phases=(0, 0.25, 0.5),
    ),
}


def _sweeps() -> Iterator[Case]:
    """Yield series in which one pair is measured at each level of one factor."""
    for (ndim, design), (number, sweep) in product(_DESIGNS.items(), enumerate(SWEEPS, start=1)):
        first = 100_000 * number  # far from the seeds on which subvoxel was tuned
        for family, seed in product(FAMILIES, range(first, first + design.seeds)):
            for level, case in _series(sweep, design, family, seed, ndim).items():
                name = f"{sweep}-{level:g}-{family}-{ndim}d-{seed}"
                yield replace(case, name=name, traits={**case.traits, f"{sweep}-level": level})


def _series(sweep: str, design: _Design, family: str, seed: int, ndim: int) -> dict[float, Case]:
    pair = partial(random_case, family, seed, ndim=ndim, size=design.size)
    match sweep:
        case "size":
            return {size: pair(size=size) for size in design.sizes}
        case "resolution":
            coarse = pair(size=design.coarse_size)
            return {factor: coarse.refined(factor) for factor in design.refinements}
        case "anisotropy":
            # Drawn for the coarsest grid, so that no part is too thin for any of them.
            coarse = pair(spacing=(max(design.anisotropies), 1, 1)[:ndim])
            return {s: coarse.regridded((s, 1, 1)[:ndim]) for s in design.anisotropies}
    return {phase: pair(phase=phase) for phase in design.phases}
