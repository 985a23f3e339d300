"""MedPy, whose functions take the prediction first."""

from functools import cache
from typing import Any

from medpy.metric import binary


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    @cache
    def from_ref() -> Any:
        return binary.asd(reference, prediction, spacing)

    @cache
    def from_pred() -> Any:
        return binary.asd(prediction, reference, spacing)

    return {
        "hd": lambda: binary.hd(prediction, reference, spacing),
        "hd95": lambda: binary.hd95(prediction, reference, spacing),
        "assd": lambda: binary.assd(prediction, reference, spacing),
        "asd:from-ref": lambda: from_ref(),
        "asd:from-pred": lambda: from_pred(),
        "mhd": lambda: max(from_ref(), from_pred()),
        "masd": lambda: (from_ref() + from_pred()) / 2,
        "dice": lambda: binary.dc(prediction, reference),
        "iou": lambda: binary.jc(prediction, reference),
        "sensitivity": lambda: binary.sensitivity(prediction, reference),
        "ppv": lambda: binary.precision(prediction, reference),
        "specificity": lambda: binary.specificity(prediction, reference),
        "ve": lambda: binary.ravd(prediction, reference),
    }
