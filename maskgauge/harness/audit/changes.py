"""Checks that change a sound pair in one way, and see whether the answer follows as it must."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.trial import Breach, Check, Trial, as_trap

# An unknown definition may mesh or resample, and so change this much with a flip or a scale.
SLACK = 0.05
_SYMMETRIC_OVERLAPS = ("dice", "iou", "voe")


def asymmetry(trial: Trial, pair: MaskPair) -> Breach | None:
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


def uneven_spacing(trial: Trial, pair: MaskPair) -> Breach | None:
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


def scaling(trial: Trial, pair: MaskPair) -> Breach | None:
    """Distances shrink with the voxels."""
    power = trial.definition.metric.length_power
    if not trial.is_sound(pair) or not (trial.naming.fits or power):
        return None
    scaled = probes.spaced(pair, (0.7,) * trial.ndim)
    breach = trial.judge(scaled, "spacing", 0.7**power * trial(pair).value, SLACK)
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


def invariant(kind: str, change: Callable[[probes.Mask], probes.Mask], slack: float = 0) -> Check:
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


def other_dtype(trial: Trial, pair: MaskPair, dtype: str) -> Breach | None:
    """A wrong value is a fault, unless the dtype is ruled out. An error at least tells the user."""
    breach = invariant("dtype", lambda mask: mask.astype(dtype))(trial, pair)
    if breach and breach.got.status != "value":
        return replace(breach, verdict="refusal")
    allowed = trial.subject.worker.adapter.dtypes or probes.DTYPES
    return breach if dtype in allowed else as_trap(breach)


def other_labels(trial: Trial, pair: MaskPair) -> Breach | None:
    if other_dtype(trial, pair, "uint8"):
        return None
    return as_trap(invariant("labels", lambda mask: np.uint8(255) * (mask != 0))(trial, pair))


def thin(trial: Trial, image: MaskPair) -> Breach | None:
    """An image that is stored as a volume of one slice."""
    flat = trial(image)
    if not (trial.naming.fits or flat.finite):
        return None
    volume = MaskPair.of(image.reference[None], image.prediction[None])
    return as_trap(trial.judge(volume, "thin", flat.value))


def unrepeatable(trial: Trial, pair: MaskPair) -> Breach | None:
    first, second = trial(pair), trial.subject.again(pair).outcome
    if not (first.finite and second.finite) or trial.agree(first.value, second.value):
        return None
    return replace(trial.breach("fault", "unrepeatable", pair, first.value), got=second)
