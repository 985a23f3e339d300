"""The axioms of a distance, as checks on anything that measures a pair of masks.

The axioms study and the tests over every adapter share them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge import MaskPair, Metric

Floats = NDArray[np.float64]
Verdicts = NDArray[np.bool_]

_SCALE = 3.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """Three non-empty masks on one grid."""

    masks: Sequence[NDArray[np.bool_]]
    spacing: tuple[float, ...]

    def pair(self, first: int = 0, second: int = 1) -> MaskPair:
        return MaskPair(
            reference=self.masks[first], prediction=self.masks[second], spacing=self.spacing
        )


@dataclass(frozen=True, kw_only=True)
class Gauge:
    """Some metrics, what measures them, and how far rounding can move a value.

    Where `measure` gives NaN, no law is broken.
    """

    metrics: Sequence[Metric]
    measure: Callable[[MaskPair, Sequence[Metric]], Sequence[float]]
    rounding: float = 1e-9

    def __call__(self, pair: MaskPair) -> Floats:
        """Return the values as distances: a score that is best at 1 is taken from 1."""
        values = np.array(self.measure(pair, self.metrics))
        return np.where([metric.best == 1 for metric in self.metrics], 1 - values, values)

    def exceeds(self, left: Floats | float, right: Floats | float) -> Verdicts:
        return np.asarray(left > right + self.rounding * (1 + np.abs(right)))

    def differ(self, left: Floats | float, right: Floats | float) -> Verdicts:
        return self.exceeds(left, right) | self.exceeds(right, left)


# Each law returns, for each metric, whether the trial breaks it.
Law = Callable[[Gauge, Trial], Verdicts]


def non_negativity(gauge: Gauge, trial: Trial) -> Verdicts:
    return gauge.exceeds(0, gauge(trial.pair()))


def identity(gauge: Gauge, trial: Trial) -> Verdicts:
    """The distance is 0 from a mask to itself, and to no other."""
    other = not np.array_equal(trial.masks[0], trial.masks[1])
    blind: Verdicts = other & (gauge(trial.pair()) == 0)
    return gauge.differ(gauge(trial.pair(0, 0)), 0) | blind


def symmetry(gauge: Gauge, trial: Trial) -> Verdicts:
    return gauge.differ(gauge(trial.pair()), gauge(trial.pair(1, 0)))


def triangle(gauge: Gauge, trial: Trial) -> Verdicts:
    return gauge.exceeds(gauge(trial.pair(0, 2)), gauge(trial.pair(0, 1)) + gauge(trial.pair(1, 2)))


def translation(gauge: Gauge, trial: Trial) -> Verdicts:
    """Both masks move from one corner of a larger image to the other."""
    pair = trial.pair()
    near, far = (_changed(pair, np.pad, margins) for margins in [(0, 3), (3, 0)])
    return gauge.differ(gauge(near), gauge(far))


def padding(gauge: Gauge, trial: Trial) -> Verdicts:
    return gauge.differ(gauge(trial.pair()), gauge(_changed(trial.pair(), np.pad, (1, 2))))


def flips(gauge: Gauge, trial: Trial) -> Verdicts:
    pair = trial.pair()
    flipped = [gauge(_changed(pair, np.flip, axis)) for axis in range(len(pair.spacing))]
    return np.asarray(gauge.differ(gauge(pair), np.array(flipped)).any(axis=0))


def axis_order(gauge: Gauge, trial: Trial) -> Verdicts:
    """A reversal and a rotation of the axes, which between them make every order."""
    pair, axes = trial.pair(), [*range(len(trial.spacing))]
    turned = [
        replace(_changed(pair, np.transpose, order), spacing=tuple(pair.spacing[a] for a in order))
        for order in (axes[::-1], [*axes[1:], 0])
    ]
    return np.asarray(gauge.differ(gauge(pair), np.array([*map(gauge, turned)])).any(axis=0))


def scaling(gauge: Gauge, trial: Trial) -> Verdicts:
    """A length grows with the spacing. A share stays, if its tolerance grows too."""
    pair = trial.pair()
    metrics = [
        replace(metric, parameter=metric.parameter * _SCALE)
        if metric.kind == "nsd" and metric.parameter
        else metric
        for metric in gauge.metrics
    ]
    larger = replace(pair, spacing=tuple(step * _SCALE for step in pair.spacing))
    factors = _SCALE ** np.array([metric.length_power for metric in metrics])
    return gauge.differ(gauge(pair) * factors, replace(gauge, metrics=metrics)(larger))


def _changed(pair: MaskPair, change: Callable[..., Any], how: Any) -> MaskPair:
    masks = [np.ascontiguousarray(change(mask, how)) for mask in (pair.reference, pair.prediction)]
    return replace(pair, reference=masks[0], prediction=masks[1])


AXIOMS: Mapping[str, Law] = {
    "non-negativity": non_negativity,
    "identity": identity,
    "symmetry": symmetry,
    "triangle": triangle,
}
INVARIANCES: Mapping[str, Law] = {
    "translation": translation,
    "padding": padding,
    "flips": flips,
    "axis order": axis_order,
    "scaling": scaling,
}
