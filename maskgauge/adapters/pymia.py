"""pymia's evaluator, which reads the spacing from SimpleITK images, as x, y, z."""

from typing import Any

import SimpleITK as sitk
from pymia.evaluation import metric
from pymia.evaluation.evaluator import SegmentationEvaluator


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    label = int(max(reference.max(), prediction.max(), 1))

    def image(mask: Any) -> Any:
        made = sitk.GetImageFromArray(mask.view("uint8") if mask.dtype == bool else mask)
        made.SetSpacing(spacing[::-1])
        return made

    def evaluated(chosen: Any) -> Any:
        evaluator = SegmentationEvaluator([chosen], {label: "mask"})
        evaluator.evaluate(image(prediction), image(reference), "case")
        return evaluator.results[0].value

    return {
        "hd": lambda: evaluated(metric.HausdorffDistance()),
        "hdN": lambda percentile: evaluated(metric.HausdorffDistance(percentile)),
        "nsd@N": lambda within: evaluated(metric.SurfaceDiceOverlap(within)),
        "nsd@N:from-ref": lambda within: evaluated(metric.SurfaceOverlap(within, False)),
        "nsd@N:from-pred": lambda within: evaluated(metric.SurfaceOverlap(within, True)),
        "masd": lambda: evaluated(metric.AverageDistance()),
        "dice": lambda: evaluated(metric.DiceCoefficient()),
        "iou": lambda: evaluated(metric.JaccardCoefficient()),
        "sensitivity": lambda: evaluated(metric.Sensitivity()),
        "ppv": lambda: evaluated(metric.Precision()),
        "specificity": lambda: evaluated(metric.Specificity()),
    }
