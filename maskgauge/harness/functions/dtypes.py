"""The dtype in which a user's script hands over the masks that it has read from files."""

import math
from collections.abc import Mapping
from dataclasses import replace

from maskgauge.core.agreement import agree
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.harness.functions.settling import DTYPES, SECONDS, stored, trial_pairs
from maskgauge.harness.workers.client import Worker

NAMES = (*DTYPES, "int8", "int16", "uint16", "int32", "float64")


def values_by_dtype(worker: Worker, metric: Metric, code: str, ndim: int) -> dict[str, float]:
    """Return the sum of its values on a few pairs, for each dtype that a script may pass.

    No script passes one in which its function fails, or gives identical masks an imperfect score.
    """
    values, sound = {}, {}
    for dtype in DTYPES:
        pairs = [stored(each, dtype) for each in trial_pairs(ndim)]
        same, *apart = (
            sum(
                worker.watch(pair, ("trial", []), timeout=SECONDS, trial=code).parts.values()
                or [math.nan]
            )
            for pair in [replace(pairs[0], prediction=pairs[0].reference), *pairs]
        )
        if finite := list(filter(math.isfinite, apart)):
            values[dtype] = sum(finite)
            perfect = any(agree(same, scale * metric.best, 1e-2, 100) for scale in (1, 100))
            if perfect and set(finite) != {same}:
                sound[dtype] = values[dtype]
    return sound or values


def common_dtype(found: Mapping[str, Mapping[str, float]]) -> str:
    """Return a dtype that suits all the `values_by_dtype`, if the choice changes none of them."""
    found = {name: values for name, values in found.items() if values}
    left = [each for each in DTYPES if all(each in values for values in found.values())]
    for name, values in found.items():
        if not left or not all(agree(values[each], values[left[0]], 1e-4) for each in left):
            reason = f"the {name} depends on" if left else "the functions differ in"
            raise InputError(
                f"{reason} the masks' dtype. Say which your script passes, as in --dtype uint8"
            )
    return left[0]
