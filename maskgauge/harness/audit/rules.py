"""The rules of an audit. None knows of any library, or of any fault that has been seen.

A rule takes a pair and returns a breach or None, so the same rule can judge a shrunk pair. Where
a definition fits, it says what is expected. Where none does, the subject is held to itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from maskgauge.core.pair import MaskPair
from maskgauge.harness.audit import changes, probes, values
from maskgauge.harness.audit.trial import Breach, Check, Trial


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
    yield on(values.disjoint, [probes.shifted(ndim)], "disjoint")
    yield on(values.formula, plain)
    yield on(values.tie, plain)
    yield on(values.identity, probes.identical(ndim))
    yield on(values.blind, [*plain, probes.extremes(ndim)[0]])
    if values.is_another_statistic(trial):
        yield on(values.outside, probes.telling(ndim))
    yield on(changes.asymmetry, plain)
    yield on(values.right_value, [*plain, *probes.extremes(ndim)])
    if trial.subject.takes_spacing:
        yield on(changes.uneven_spacing, [*few, probes.shifted(ndim)], "spacing")
        yield on(changes.scaling, few, "spacing")
    elif trial.subject.metric.needs_convention:
        yield on(values.in_voxels, few[:1])
    for width in (3, (0, 5)):
        yield on(changes.invariant("padding", partial(np.pad, pad_width=width)), few)
    longer = [partial(probes.lengthened, axis=axis) for axis in (-1, 0)]
    oblong = [
        on(
            changes.invariant("non-square", lengthen),
            pairs,
            "non-square",
        )
        for pairs in (probes.identical(ndim)[:1], few)
        for lengthen in longer
    ]
    yield from oblong
    if not any(rule.check(trial, pair) for rule in oblong for pair in rule.pairs):
        yield on(values.right_value, [probes.distant(ndim)])
    slack = changes.SLACK if ndim == 3 else 0
    for axis in range(ndim):
        yield on(changes.invariant("flip", partial(np.flip, axis=axis), slack), few)
        if axis:
            swap = partial(np.swapaxes, axis1=0, axis2=axis)
            yield on(changes.invariant("transposition", swap, slack), few)
    for dtype in probes.DTYPES:
        yield on(partial(changes.other_dtype, dtype=dtype), few, "dtype")
    yield on(changes.other_labels, few, "labels")
    if ndim == 3:
        yield on(changes.thin, [probes.nested(2)], "thin")
    yield on(changes.unrepeatable, few)
    yield on(values.miss, probes.misses(ndim), "empty")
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


def _mutation(trial: Trial, pair: MaskPair) -> Breach | None:
    if not trial.subject.watched(pair).changed:
        return None
    binary = max(pair.reference.max(), pair.prediction.max()) <= 1  # else it may only binarise them
    return trial.breach("fault" if binary else "trap", "mutation", pair, "the masks as they were")
