"""Masks in memory, paired as files are."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from maskgauge.core.errors import InputError, unknown
from maskgauge.core.pair import as_spacing
from maskgauge.core.tensors import as_array
from maskgauge.datasets.prepare.pairing import Held, Pairing, Task, natural_order

_ONE_CASE, _ONE_METHOD = "0", "prediction"


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def pair_arrays(
    reference: Any, predictions: Any, spacings: Mapping[Any, Any], *, predicted_only: bool
) -> Pairing:
    """Pair one array, a list of them, or a mapping from the cases' names, with its like.

    `predictions` is one method in the form of `reference`, or a mapping of methods to that.
    """
    cases, steps = _cases(reference, "the reference"), {str(k): v for k, v in spacings.items()}
    by_method = isinstance(predictions, Mapping) and (
        not isinstance(reference, Mapping)
        or any(isinstance(one, Mapping) for one in predictions.values())
    )
    given = predictions if by_method else {_ONE_METHOD: predictions}
    methods = {str(name): _cases(own, str(name)) for name, own in given.items()}
    for method, own in methods.items():
        if not isinstance(reference, Mapping) and len(own) != len(cases):
            raise InputError(f"{method} has {len(own)} cases, and the reference {len(cases)}")
        for case in own.keys() - cases.keys():
            raise unknown(f"case of {method}", case, cases)
    for case in cases.keys() - steps.keys() if steps else ():
        raise InputError(f"the spacing has no entry for the case {case!r}")

    def held(side: str, case: str, own: Mapping[str, Any]) -> list[Held]:
        if case not in own:
            return []
        array = as_array(own[case])
        spacing = as_spacing(steps[case], array.shape) if steps else None
        return [Held(name=f"{side}[{case}]", array=array, spacing=spacing)]

    kept = [
        case for case in cases if not predicted_only or all(case in own for own in methods.values())
    ]
    if not (kept and methods):
        raise InputError("there is no case to score")
    tasks = [
        Task(
            case=case,
            organ="",
            reference=held("reference", case, cases),
            predictions={method: held(method, case, own) for method, own in methods.items()},
        )
        for case in sorted(kept, key=natural_order)
    ]
    note = f"Only the cases that were predicted are scored: {len(kept):,} of {len(cases):,}."
    return Pairing(tasks=tasks, notes=[note] * predicted_only)


def _cases(given: Any, side: str) -> dict[str, Any]:
    named = dict(enumerate(given)) if isinstance(given, Sequence) else given
    cases = named if isinstance(named, Mapping) else {_ONE_CASE: given}
    if not all(hasattr(one, "shape") for one in cases.values()):
        raise InputError(
            f"{side} must be arrays or tensors, one for each case, or all must be paths"
        )
    return {str(case): one for case, one in cases.items()}
