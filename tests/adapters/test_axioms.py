"""The axioms, over every adapter, and over maskgauge under every kind of points.

A library is let off a law only by what its convention declares, or by a row of `KNOWN_FAULTS` or
`TRAPS`, and then only for that row's metrics and versions, on the inputs that bring it on.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy import ndimage

import maskgauge as mg
from maskgauge.adapters.faults import DEPARTURES, KNOWN_FAULTS, KnownFault
from maskgauge.adapters.table import BUILT_IN
from maskgauge.core.agreement import TOLERANCES
from maskgauge.harness.workers.client import Worker
from study import laws
from study.axioms import reference_gauge
from study.conformance import on_edge
from study.laws import Gauge, Trial
from tests.adapters.test_contract import is_apart
from tests.reference import brute_force

NAMES = ["hd", "hd:from-ref", "hd95", "mhd", "masd", "assd", "nsd@1.3", "dice", "iou"]
METRICS = [mg.Metric.parse(name) for name in NAMES]
LAWS = [*laws.AXIOMS, "dilation", *laws.INVARIANCES]
POINTS = ["skimage", "monai", "segmetrics", "deepmind", "meshmetrics", "subvoxel"]

# For each kind of known fault, the pairs on which it may show.
TRIGGERS = {
    "non-square": lambda pair: len(set(pair.reference.shape)) > 1,
    "spacing-ignored": lambda pair: set(pair.spacing) != {1},
    "blind": lambda pair: (
        pair.reference.ndim == 2
        and any(
            ndimage.binary_erosion(mask, np.ones((2, 2))).any()
            for mask in (pair.reference, pair.prediction)
        )
    ),
    "value": lambda pair: on_edge(pair) or 1 in (pair.reference.sum(), pair.prediction.sum()),
    "slab": lambda pair: pair.reference.ndim == 2,
    "disjoint": lambda pair: not (pair.reference & pair.prediction).any(),
}
# What an audit calls a trap or a refusal, not a fault, but what breaks a law all the same.
TRAPS = [
    KnownFault(
        adapter="pymia",
        kind="slab",
        metrics=("nsd@2",),
        versions={"pymia": "==0.3.4"},
        cause="A 2D image becomes a slab of thickness 1, which does not scale with the spacing.",
    ),
    *(
        KnownFault(
            adapter=name,
            kind="disjoint",
            metrics=("hd", "hd95", "masd"),
            versions={"panoptica": "==2.1.7"},
            cause="Masks that share no voxel are refused, or scored as if one were empty.",
        )
        for name in ("panoptica-evaluator", "brats-evaluation")
    ),
]


@st.composite
def trials(draw, ndim):
    """Three masks, each with foreground and background, which may touch the image's edge."""
    sides, steps = st.integers(3, 8 if ndim == 2 else 5), st.sampled_from([1.0, 0.5, 2.0, 3.5])
    shape = draw(sides.map(lambda side: (side,) * ndim) | st.tuples(*[sides] * ndim))
    spacing = draw(st.just((1.0,) * ndim) | st.tuples(*[steps] * ndim))
    # Drawn voxel by voxel, the few examples that a library has time for would be nearly blank.
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    noises = [ndimage.gaussian_filter(random.random(shape), blur) for blur in random.random(3)]
    masks = [noise <= np.quantile(noise, 0.95 * random.random() ** 1.5) for noise in noises]
    return Trial(masks=masks, spacing=spacing)


def smallest_cover(pair, convention):
    """Return the least radius at which each set's dilation covers the other: forth, then back."""
    sets = []
    for mask in (pair.reference, pair.prediction):
        points = brute_force.points(mask, np.ones(mask.ndim), convention)[0]
        sets.append(np.zeros(np.add(mask.shape, 1), bool))
        sets[-1][tuple(np.ceil(points).astype(int).T)] = True
    steps = np.ogrid[tuple(slice(-side, side + 1) for side in pair.reference.shape)]
    lengths = np.sqrt(
        sum((step * size) ** 2 for step, size in zip(steps, pair.spacing, strict=True))
    )

    def least(covered, dilated):
        for radius in np.unique(lengths):
            ball = lengths <= radius
            ball = ball[ndimage.find_objects(ball.view(np.uint8))[0]]
            if ndimage.binary_dilation(dilated, ball)[covered].all():
                return radius

    return least(*sets), least(*sets[::-1])


def dilation(gauge, trial, convention):
    forth, back = smallest_cover(trial.pair(), convention)
    radii = [forth if metric.direction else max(forth, back) for metric in gauge.metrics]
    return gauge.differ(gauge(trial.pair()), np.array(radii))


def is_bound(law, metric, convention, ndim):
    """Whether the law follows from the metric's definition under the convention."""
    largest = metric.kind == "hd" and metric.parameter is None
    # A mesh is measured from samples to a surface, so its points are not one set. Nor are they if
    # distances end on another target than they start from.
    lattice = convention.points not in ("mesh", "subvoxel") and convention.target == "same"
    match law:
        case "symmetry":
            return metric.direction is None
        case "triangle":
            return metric.kind == "iou" or (largest and lattice)
        case "dilation":
            return largest and lattice
        case "flips" | "axis order":  # marching cubes cuts a polygon along one diagonal
            return not metric.needs_convention or convention.points != "mesh" or ndim == 2
    return True


def hold(law, gauge, convention, ndim, examples, *, margin=False):
    """Assert the law for those of the gauge's metrics that it binds."""
    gauge = replace(gauge, metrics=[m for m in gauge.metrics if is_bound(law, m, convention, ndim)])
    checks = {
        **laws.AXIOMS,
        **laws.INVARIANCES,
        "dilation": partial(dilation, convention=convention),
    }

    @settings(max_examples=examples, phases=[Phase.generate])  # the masks are small already
    @given(trials(ndim))
    def test(trial):
        if margin or (convention.edge == "open" and law in ("translation", "padding")):
            trial = replace(trial, masks=[np.pad(mask, 1) for mask in trial.masks])
        broken = checks[law](gauge, trial)
        if law == "identity":  # only these see every voxel, and so tell any two masks apart
            filled = convention.points == "filled"
            broken &= [
                not m.needs_convention or (filled and m.parameter is None and not m.direction)
                for m in gauge.metrics
            ]
            broken |= laws.identity(gauge, replace(trial, masks=trial.masks[:1] * 3))
        assert [str(gauge.metrics[index]) for index in np.flatnonzero(broken)] == []

    if gauge.metrics:
        test()


class Library:
    """A worker's values, with NaN where it declines or has a known fault."""

    def __init__(self, worker):
        self.worker, self.known, self.values = worker, {}, 0
        row, library = worker.adapter, worker.library
        versions = {**library.dependencies, row.distribution: library.version}
        self.faults = [
            fault
            for fault in (*KNOWN_FAULTS, *DEPARTURES, *TRAPS)
            if fault.adapter == row.name and fault.applies(versions)
        ]

    def __call__(self, pair, metrics):
        known = self.known.setdefault(pair.digest(), {})
        if wanted := [m for m in metrics if str(m) not in known and not self.excuses(m, pair)]:
            for name, outcome in self.worker.measure(pair, wanted).items():
                assert outcome.finite or outcome.status == "unsupported", (name, outcome)
                known[name] = outcome.value
        values = [known.get(str(metric), math.nan) for metric in metrics]
        self.values += np.isfinite(values).sum()
        return values

    def excuses(self, metric, pair):
        # An audit tries one tolerance and one direction, and its faults stand for the others.
        return any(
            fault.kind in TRIGGERS
            and TRIGGERS[fault.kind](pair)
            and metric.kind in {mg.Metric.parse(name).kind for name in fault.metrics}
            for fault in self.faults
        )


def hold_to_every_law(library):
    row = library.worker.adapter
    offered = [metric for metric in METRICS if row.call(metric)]
    gauge = Gauge(metrics=offered, measure=library, rounding=TOLERANCES[row.precision])
    margin = any(fault.kind == "value" for fault in library.faults)  # or it is always excused
    for law in LAWS:
        before = library.values
        for ndim in (2, 3):
            hold(law, gauge, row.convention, ndim, 15 if row.side_install else 4, margin=margin)
        bound = any(is_bound(law, metric, row.convention, 2) for metric in offered)
        assert library.values > before or not bound, f"nothing was held to {law}"


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, id=row.name, marks=[pytest.mark.installs] * is_apart(row))
        for row in BUILT_IN
    ],
)
def test_every_adapter_keeps_the_laws_of_its_convention(row):
    with Worker(row, variables={"OMP_NUM_THREADS": "1"}) as worker:
        library = Library(worker)
        hold_to_every_law(library)
        # A trap that excuses nothing is stale. The audit's tests watch the faults.
        for trap in {*library.faults} & {*TRAPS}:
            library.faults.remove(trap)
            with pytest.raises(AssertionError):
                hold_to_every_law(library)
            library.faults.append(trap)


@pytest.mark.parametrize("ndim", [2, 3])
@pytest.mark.parametrize("convention", POINTS)
def test_the_reference_keeps_the_laws_under_each_kind_of_points(convention, ndim):
    for law in LAWS:
        hold(law, reference_gauge(NAMES, convention), mg.PRESETS[convention], ndim, 10)


@pytest.mark.parametrize(
    ("law", "spoil"),
    [
        ("non-negativity", lambda value, pair: -value),
        ("identity", lambda value, pair: value + 1),
        ("identity", lambda value, pair: 0),
        ("symmetry", lambda value, pair: value * pair.reference.sum()),
        ("triangle", lambda value, pair: value**8),
        ("dilation", lambda value, pair: value * 1.001),
        ("translation", lambda value, pair: value + pair.reference.argmax()),
        ("padding", lambda value, pair: value / pair.diagonal),
        ("flips", lambda value, pair: value + pair.reference[0].sum()),
        ("axis order", lambda value, pair: value * pair.spacing[0]),
        ("scaling", lambda value, pair: value / max(pair.spacing)),
    ],
)
def test_each_law_catches_a_spoiled_hd(law, spoil):
    sound = reference_gauge(["hd"], "skimage")
    spoiled = replace(sound, measure=lambda pair, _: [spoil(sound(pair)[0], pair)])
    with pytest.raises(AssertionError, match="hd"):
        hold(law, spoiled, mg.PRESETS["skimage"], 2, 100)
