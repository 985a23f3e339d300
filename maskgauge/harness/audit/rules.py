"""The rules of an audit. None knows of any library, or of any fault that has been seen.

A rule takes a pair and returns a breach or None, so the same rule can judge a shrunk pair. Where
a definition fits, it says what is expected. Where none does, the subject is held to itself.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from maskgauge.core.agreement import agree
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.trial import Breach, Trial
from maskgauge.harness.definitions import PERCENT, bounding, fraction_slip

Check = Callable[[Trial, MaskPair], Breach | None]

# An unknown definition may mesh or resample, and so change this much with a flip or a scale.
_SLACK = 0.05
# A distance this many diagonals long is no measurement, in whatever unit.
_ABSURD = 1000
# A value is far outside a range if it is off by this share of itself or of the range's end,
_FAR = 1 / 3
# and by a whole voxel or, for a share, by this much.
_FAR_SHARE = 0.2
# A miss may score this much better than a hopeless guess, as it does in a smoothed ratio.
_SMOOTHING = 0.05
_MEANS = ("assd", "masd", "mhd", "ahd", "asd", "rmse")
_SYMMETRIC_OVERLAPS = ("dice", "iou", "voe")


@dataclass(frozen=True)
class Rule:
    """`check`, and the pairs to try it on. `about` names such input, for a subject's refusal."""

    check: Check
    pairs: Sequence[MaskPair]
    about: str = "other"


def rules(trial: Trial) -> Iterator[Rule]:
    """Yield the rules. Each may rely on the earlier ones having been applied."""
    ndim = trial.ndim

    def on(check: Check, pairs: Sequence[MaskPair], about: str = "other") -> Rule:
        return Rule(check, [trial.stored(pair) for pair in pairs], about)

    plain, few = probes.plain(ndim), probes.few(ndim)
    yield on(_disjoint, [probes.shifted(ndim)], "disjoint")
    yield on(_formula, plain)
    yield on(_tie, plain)
    yield on(_identity, probes.identical(ndim))
    yield on(_blind, [*plain, probes.extremes(ndim)[0]])
    if _is_another_statistic(trial):
        yield on(_outside, probes.telling(ndim))
    yield on(_asymmetry, plain)
    yield on(_value, [*plain, *probes.extremes(ndim)])
    if trial.subject.takes_spacing:
        yield on(_spacing, [*few, probes.shifted(ndim)], "spacing")
        yield on(_scaling, few, "spacing")
    elif trial.subject.metric.needs_convention:
        yield on(_in_voxels, few[:1])
    for width in (3, (0, 5)):
        yield on(_invariant("padding", partial(np.pad, pad_width=width)), few)
    oblong = [
        on(_invariant("non-square", partial(probes.lengthened, axis=axis)), pairs, "non-square")
        for pairs in (probes.identical(ndim)[:1], few)
        for axis in (-1, 0)
    ]
    yield from oblong
    if not any(rule.check(trial, pair) for rule in oblong for pair in rule.pairs):
        yield on(_value, [probes.distant(ndim)])
    slack = _SLACK if ndim == 3 else 0
    for axis in range(ndim):
        yield on(_invariant("flip", partial(np.flip, axis=axis), slack), few)
        if axis:
            swap = partial(np.swapaxes, axis1=0, axis2=axis)
            yield on(_invariant("transposition", swap, slack), few)
    for dtype in probes.DTYPES:
        yield on(partial(_dtype, dtype=dtype), few, "dtype")
    yield on(_labels, few, "labels")
    if ndim == 3:
        yield on(_thin, [probes.nested(2)], "thin")
    yield on(_unrepeatable, few)
    yield on(_miss, probes.misses(ndim), "empty")
    asked = [pair for pair, _ in trial.subject.asked.values() if pair.reference.ndim == ndim]
    yield Rule(_mutation, asked)
    yield Rule(lost, asked)


def lost(trial: Trial, pair: MaskPair) -> Breach | None:
    """The call hung, or its process died."""
    if not trial.subject.is_lost(pair):
        return None
    kind = {"Hang": "hang", "Crash": "abort"}.get(str(trial(pair)))
    if kind is None:
        return trial.breach("refusal", "unasked", pair, "an answer")
    return trial.breach("fault", kind, pair, "an answer")


def _formula(trial: Trial, pair: MaskPair) -> Breach | None:
    """It follows no known definition, or one of another formula than its name says."""
    got, definition, asked = trial(pair), trial.definition, trial.subject.metric
    if not got.finite:
        return None
    if not trial.naming.fits:
        if definition.gives(got.value, pair, trial.subject.rounding):
            return None
        return trial.breach("definition", "unknown", pair, definition.value(pair))
    expected = replace(definition, metric=asked, scale=1.0, slab=False).value(pair)
    if trial.agree(got.value, expected) or not trial.is_sound(pair):
        return None
    if definition.metric == fraction_slip(asked):
        return trial.breach("fault", "percentile", pair, expected)
    if definition.formula != str(asked):
        return trial.breach("definition", "formula", pair, expected)
    return trial.breach("definition", "slab", pair, expected) if definition.slab else None


def _tie(trial: Trial, pair: MaskPair) -> Breach | None:
    got, rounding = trial(pair), trial.subject.rounding
    exact = any(each.gives(got.value, pair, rounding, ties=False) for each in trial.naming.fits)
    if exact or not any(each.gives(got.value, pair, rounding) for each in trial.naming.fits):
        return None
    return trial.breach("tie", "tie", pair, trial.definition.value(pair))


def _identity(trial: Trial, pair: MaskPair) -> Breach | None:
    if not np.array_equal(pair.reference, pair.prediction):
        return None
    if not trial.agree(trial.definition.value(pair), trial.perfect):
        return None  # it is undefined, as for a mask without a border
    return trial.judge(
        pair, "identity" if trial(pair).status == "value" else "crash", trial.perfect
    )


def _blind(trial: Trial, pair: MaskPair) -> Breach | None:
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
    return trial.breach("fault", "blind", pair, replace(trial.definition, slab=False).value(pair))


def _is_another_statistic(trial: Trial) -> bool:
    """Whether it follows no known formula, or a length that its name is not loosely used for."""
    asked, found = trial.subject.metric, trial.definition.metric
    if not trial.naming.fits:
        return not asked.row.signed
    same = (asked.kind, asked.parameter) == (found.kind, found.parameter)
    means = {asked.kind, found.kind} <= {*_MEANS}
    return bool(asked.length_power) and not (same or means or found == fraction_slip(asked))


def _outside(trial: Trial, pair: MaskPair) -> Breach | None:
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


def _in_voxels(trial: Trial, pair: MaskPair) -> Breach:
    return trial.breach("definition", "voxels", pair, "a spacing")


def _asymmetry(trial: Trial, pair: MaskPair) -> Breach | None:
    asked = trial.subject.metric
    if asked.direction or (asked.row.family == "overlap" and asked.kind not in _SYMMETRIC_OVERLAPS):
        return None
    # A known formula that is symmetric leaves only ties and wrong values, which have their rules.
    formula = trial.definition.metric
    if trial.naming.fits and not formula.direction and formula.row.family != "overlap":
        return None
    got, other = trial(pair), trial(probes.swapped(pair))
    if not (got.finite and other.finite) or trial.agree(got.value, other.value):
        return None
    return trial.breach("fault", "asymmetry", pair, other.value)


def _disjoint(trial: Trial, pair: MaskPair) -> Breach | None:
    """Masks that share no voxel are refused, or scored as if one were empty."""
    got, expected = trial(pair), trial.definition.value(pair)
    if got.finite or probes.overlap(pair):
        return None
    if got.status != "value":
        return trial.failure(pair, "crash", expected)
    if got.kind != trial(trial.stored(probes.misses(trial.ndim)[0])).kind:
        return None
    return trial.breach("trap" if got.kind == "NaN" else "definition", "disjoint", pair, expected)


def _value(trial: Trial, pair: MaskPair) -> Breach | None:
    """On masks that are not empty, it gives a value that is possible, and is its definition's."""
    got, definition = trial(pair), trial.definition
    apart = trial.stored(probes.shifted(trial.ndim))
    if not got.finite and not probes.overlap(pair) and _disjoint(trial, apart):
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


def _spacing(trial: Trial, pair: MaskPair) -> Breach | None:
    if not trial.is_sound(pair):
        return None
    steps = probes.UNEVEN[trial.ndim]
    uneven, reverse = probes.spaced(pair, steps), probes.spaced(pair, steps[::-1])
    got, expected = trial(uneven), trial.definition.value(uneven)
    if got.status != "value":
        return trial.failure(uneven, "spacing", expected)
    if trial.naming.fits:
        return _misread(trial, trial.judge(uneven, "spacing", expected))
    # Without a definition, only the order of two values that lie far apart can tell.
    other, others = trial(reverse).value, trial.definition.value(reverse)
    if trial.agree(expected, others, 0.5):
        return None
    if trial.agree(got.value, trial.perfect):
        return None  # 0 is 0 in any unit
    if got == trial(reverse) == trial(pair):
        return trial.breach("fault", "spacing-ignored", uneven, f"about {expected:.3g}")
    if (got.value - other) * (expected - others) < 0 and not trial.agree(got.value, other, 0.25):
        return trial.breach("fault", "spacing-reversed", uneven, other)
    return None


def _scaling(trial: Trial, pair: MaskPair) -> Breach | None:
    """Distances shrink with the voxels."""
    power = trial.definition.metric.length_power
    if not trial.is_sound(pair) or not (trial.naming.fits or power):
        return None
    scaled = probes.spaced(pair, (0.7,) * trial.ndim)
    breach = trial.judge(scaled, "spacing", 0.7**power * trial(pair).value, _SLACK)
    if breach and breach.got == trial(pair):
        return replace(breach, kind="spacing-ignored")
    return breach


def _misread(trial: Trial, breach: Breach | None) -> Breach | None:
    """Say what was done with the spacing, if that explains a wrong value."""
    for way in ("ignored", "reversed"):
        if breach and any(
            replace(each, spacing=way).gives(breach.got.value, breach.pair, trial.subject.rounding)
            for each in trial.naming.fits
        ):
            return replace(breach, kind=f"spacing-{way}")
    return breach


def _invariant(kind: str, change: Callable[[probes.Mask], probes.Mask], slack: float = 0) -> Check:
    def check(trial: Trial, pair: MaskPair) -> Breach | None:
        if not trial.is_sound(pair):
            return None
        changed = probes.mapped(pair, change)
        # Specificity counts the background, so it does change with padding.
        padded = changed.reference.size > pair.reference.size
        if padded and not trial.naming.fits and trial.definition.metric.kind == "specificity":
            return None
        return trial.judge(changed, kind, trial(pair).value, slack)

    return check


def _dtype(trial: Trial, pair: MaskPair, dtype: str) -> Breach | None:
    """A wrong value is a fault, unless the dtype is ruled out. An error at least tells the user."""
    breach = _invariant("dtype", lambda mask: mask.astype(dtype))(trial, pair)
    if breach and breach.got.status != "value":
        return replace(breach, verdict="refusal")
    allowed = trial.subject.worker.adapter.dtypes or probes.DTYPES
    return breach if dtype in allowed else _as_trap(breach)


def _labels(trial: Trial, pair: MaskPair) -> Breach | None:
    if _dtype(trial, pair, "uint8"):
        return None
    return _as_trap(_invariant("labels", lambda mask: np.uint8(255) * (mask != 0))(trial, pair))


def _thin(trial: Trial, image: MaskPair) -> Breach | None:
    """An image that is stored as a volume of one slice."""
    flat = trial(image)
    if not (trial.naming.fits or flat.finite):
        return None
    volume = MaskPair.of(image.reference[None], image.prediction[None])
    return _as_trap(trial.judge(volume, "thin", flat.value))


def _as_trap(breach: Breach | None) -> Breach | None:
    return replace(breach, verdict="trap") if breach and breach.verdict == "fault" else breach


def _unrepeatable(trial: Trial, pair: MaskPair) -> Breach | None:
    first, second = trial(pair), trial.subject.again(pair).outcome
    if not (first.finite and second.finite) or trial.agree(first.value, second.value):
        return None
    return replace(trial.breach("fault", "unrepeatable", pair, first.value), got=second)


def _miss(trial: Trial, pair: MaskPair) -> Breach | None:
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
    return _as_trap(trial.failure(pair, "undefined", math.nan))


def _mutation(trial: Trial, pair: MaskPair) -> Breach | None:
    if not trial.subject.watched(pair).changed:
        return None
    binary = max(pair.reference.max(), pair.prediction.max()) <= 1  # else it may only binarise them
    return trial.breach("fault" if binary else "trap", "mutation", pair, "the masks as they were")
