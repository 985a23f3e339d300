"""Checks of one answer: against the definition, all conventions, or what is possible."""

import math
from dataclasses import replace

import numpy as np

from maskgauge.core.agreement import agree
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.trial import Breach, Trial, as_trap
from maskgauge.harness.definitions import PERCENT, Definition, bounding, fraction_slip

# A distance this many diagonals long is no measurement, in whatever unit.
_ABSURD = 1000
# A value is far outside a range if it is off by this share of itself or of the range's end,
_FAR = 1 / 3
# and by a whole voxel or, for a share, by this much.
_FAR_SHARE = 0.2
# A miss may score this much better than a hopeless guess, as it does in a smoothed ratio.
_SMOOTHING = 0.05
_MEANS = ("assd", "masd", "mhd", "ahd", "asd", "rmse")


def formula(trial: Trial, pair: MaskPair) -> Breach | None:
    """It follows no known definition, or one of another formula than its name says."""
    got, definition, asked = trial(pair), trial.definition, trial.subject.metric
    if not got.finite:
        return None
    if not trial.naming.fits:
        if definition.gives(got.value, pair, trial.subject.rounding):
            return None
        return trial.breach("definition", "unknown", pair, definition.value(pair))
    expected = Definition(metric=asked, convention=definition.convention).value(pair)
    if trial.agree(got.value, expected) or not trial.is_sound(pair):
        return None
    if definition.metric == fraction_slip(asked):
        return trial.breach("fault", "percentile", pair, expected)
    if definition.formula != str(asked):
        return trial.breach("definition", "formula", pair, expected)
    return trial.breach("definition", "slab", pair, expected) if definition.slab else None


def tie(trial: Trial, pair: MaskPair) -> Breach | None:
    got, rounding = trial(pair), trial.subject.rounding
    exact = any(each.gives(got.value, pair, rounding, ties=False) for each in trial.naming.fits)
    if exact or not any(each.gives(got.value, pair, rounding) for each in trial.naming.fits):
        return None
    return trial.breach("tie", "tie", pair, trial.definition.value(pair))


def identity(trial: Trial, pair: MaskPair) -> Breach | None:
    if not np.array_equal(pair.reference, pair.prediction):
        return None
    if not trial.agree(trial.definition.value(pair), trial.perfect):
        return None  # it is undefined, as for a mask without a border
    return trial.judge(
        pair, "identity" if trial(pair).status == "value" else "crash", trial.perfect
    )


def blind(trial: Trial, pair: MaskPair) -> Breach | None:
    """A perfect score for masks that every convention tells apart."""
    metric = trial.definition.metric
    if not trial.agree(trial(pair).value, trial.perfect):
        return None
    if trial.follows(trial.perfect, pair) and not trial.definition.slab:
        return None
    # A percentile or a median may fairly pass over a small error. The largest distance may not.
    if probes.overlap(pair) and trial.subject.metric != Metric(kind="hd"):
        return None
    # Distances to a filled mask miss any hole, which excuses only code that is known to take them.
    others = bounding(metric, loosely=False)
    values = (each.value(pair) for each in others if each.convention.target != "filled")
    if any(trial.agree(value, metric.best) for value in values):
        return None
    meant = replace(trial.definition, slab=False)
    if not trial.naming.fits:  # the nearest may be any formula
        meant = replace(meant, metric=trial.subject.metric, smoothing=0.0)
    return trial.breach("fault", "blind", pair, meant.value(pair))


def is_another_statistic(trial: Trial) -> bool:
    """Whether it follows no known formula, or a length that its name is not loosely used for."""
    asked, found = trial.subject.metric, trial.definition.metric
    if not trial.naming.fits:
        return not asked.row.signed
    same = (asked.kind, asked.parameter) == (found.kind, found.parameter)
    means = {asked.kind, found.kind} <= {*_MEANS}
    return bool(asked.length_power) and not (same or means or found == fraction_slip(asked))


def outside(trial: Trial, pair: MaskPair) -> Breach | None:
    """The value is far from all that the metric is under any convention."""
    got, asked = trial(pair), trial.subject.metric
    if not got.finite:
        return None
    best = trial(trial.stored(probes.identical(trial.ndim)[0])).value
    scale = PERCENT if asked.best and agree(best, PERCENT, _FAR) else 1.0
    scale = trial.definition.scale if not (asked.best or asked.length_power) else scale
    least = 1.0 if asked.length_power else _FAR_SHARE * scale
    low, high = math.inf, -math.inf
    for each in bounding(asked):
        if math.isfinite(value := scale * each.value(pair)):
            low, high = min(low, value), max(high, value)
            end = min(max(got.value, low), high)
            if abs(got.value - end) <= max(least, _FAR * max(abs(got.value), end)):
                return None
    return trial.breach("fault", "outside", pair, (low, high)) if low <= high else None


def in_voxels(trial: Trial, pair: MaskPair) -> Breach:
    return trial.breach("definition", "voxels", pair, "a spacing")


def disjoint(trial: Trial, pair: MaskPair) -> Breach | None:
    """Masks that share no voxel are refused, or scored as if one were empty."""
    got, expected = trial(pair), trial.definition.value(pair)
    if got.finite or probes.overlap(pair):
        return None
    if got.status != "value":
        return trial.failure(pair, "crash", expected)
    if got.kind != trial(trial.stored(probes.misses(trial.ndim)[0])).kind:
        return None
    return trial.breach("trap" if got.kind == "NaN" else "definition", "disjoint", pair, expected)


def right_value(trial: Trial, pair: MaskPair) -> Breach | None:
    """On masks that are not empty, it gives a value that is possible, and is its definition's."""
    got, definition = trial(pair), trial.definition
    apart = trial.stored(probes.shifted(trial.ndim))
    if not got.finite and not probes.overlap(pair) and disjoint(trial, apart):
        return None
    expected = definition.value(pair)
    if got.status != "value":
        if math.isnan(expected):
            return _undefined(trial, pair)
        return trial.failure(pair, "crash", expected if math.isfinite(expected) else "a value")
    full = pair.reference.all() or pair.prediction.all()
    if full and got.kind == "NaN" and not math.isnan(expected):
        return trial.breach("trap", "full", pair, expected)
    if breach := _impossible(trial, pair):
        return breach
    if not math.isfinite(expected) or (got.finite and not trial.naming.fits):
        return None
    return trial.judge(pair, "value", expected)


def _impossible(trial: Trial, pair: MaskPair) -> Breach | None:
    got, metric = trial(pair), trial.definition.metric
    if not got.finite or metric.row.family == "overlap":
        return None
    largest = pair.diagonal**metric.length_power if metric.length_power else trial.definition.scale
    if -trial.subject.margin <= got.value <= _ABSURD * largest:
        return None
    if got == trial(trial.stored(probes.misses(trial.ndim)[0])):
        return None  # its penalty for a miss
    return trial.breach("fault", "range", pair, (0.0, largest))


def miss(trial: Trial, pair: MaskPair) -> Breach | None:
    """With one mask empty, it may refuse, or charge any penalty, but it may not score well."""
    got, definition = trial(pair), trial.definition
    if definition.metric.direction and not trial.subject.metric.direction:
        # One direction has no value for a miss, but the name promises both.
        definition = replace(definition, metric=trial.subject.metric)
    expected, metric = definition.value(pair), definition.metric
    if math.isnan(expected) or (metric.row.family == "overlap" and math.isinf(expected)):
        return _undefined(trial, pair)
    if got.status != "value":
        return trial.failure(pair, "crash-empty", expected)
    if trial.agree(got.value, expected):
        return None
    if got.kind == "NaN":
        return trial.breach("trap", "nan", pair, expected)

    if not (pair.reference.any() or pair.prediction.any()):
        return None  # nothing was missed

    def badness(value: float) -> float:
        if metric.kind == "ve":
            return abs(value)
        return trial.perfect - value if metric.best else value

    guess = probes.with_far_guess(pair)
    guessed = trial(guess).value if trial(guess).finite else definition.value(guess)
    if math.isinf(expected):
        well = badness(got.value) <= badness(guessed) / 2
    else:
        credited = (
            badness(got.value)
            < min(map(badness, (guessed, expected))) - _SMOOTHING * definition.scale
        )
        well = credited or badness(got.value) <= badness(expected) / 2
    if well:
        return trial.breach("fault", "miss", pair, expected)
    return trial.breach("definition", "penalty", pair, expected)


def _undefined(trial: Trial, pair: MaskPair) -> Breach | None:
    """Where the metric has no value, no answer is wrong."""
    if trial(pair).status == "value":
        return None
    return as_trap(trial.failure(pair, "undefined", math.nan))
