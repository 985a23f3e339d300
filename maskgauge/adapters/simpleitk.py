"""SimpleITK's filters. It has no bool pixels, and its spacing runs x, y, z."""

from functools import cache
from typing import Any

import SimpleITK as sitk


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    def image(mask: Any) -> Any:
        made = sitk.GetImageFromArray(mask.view("uint8") if mask.dtype == bool else mask)
        made.SetSpacing(spacing[::-1])
        return made

    source, target = image(prediction), image(reference)

    @cache
    def distances() -> Any:
        measured = sitk.HausdorffDistanceImageFilter()
        measured.Execute(source, target)
        return measured

    @cache
    def overlap() -> Any:
        measured = sitk.LabelOverlapMeasuresImageFilter()
        measured.Execute(source, target)
        return measured

    return {
        "hd": lambda: distances().GetHausdorffDistance(),
        "masd": lambda: distances().GetAverageHausdorffDistance(),
        "dice": lambda: overlap().GetDiceCoefficient(),
        "iou": lambda: overlap().GetJaccardCoefficient(),
        "fnvf": lambda: overlap().GetFalseNegativeError(),
    }
