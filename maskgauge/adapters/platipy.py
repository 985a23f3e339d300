"""platipy's comparison of SimpleITK images, whose slices lie along the arrays' first axis.

Its distances do not share one set of points, so each set has a row. `filled` takes the value named
``hausdorffDistance`` for ``hd``, in place of ``maximumSurfaceDistance``.
"""

from functools import cache
from typing import Any

import SimpleITK as sitk
from platipy.imaging.label import comparison


def calls(
    reference: Any, prediction: Any, spacing: tuple[float, ...], filled: bool = False
) -> dict[str, Any]:
    def image(mask: Any) -> Any:
        made = sitk.GetImageFromArray(mask.view("uint8") if mask.dtype == bool else mask)
        made.SetSpacing(spacing[::-1])
        return made

    images = image(reference), image(prediction)

    @cache
    def surface() -> Any:
        return comparison.compute_surface_metrics(*images)

    def volumes() -> Any:
        if reference.ndim != 3:
            raise NotImplementedError("platipy measures this in 3D only")
        return images

    return {
        "hd": lambda: surface()["hausdorffDistance" if filled else "maximumSurfaceDistance"],
        "hd95": lambda: surface()["hausdorffDistance95"],
        "assd": lambda: surface()["meanSurfaceDistance"],
        "nsd@N": lambda within: comparison.compute_surface_dsc(*images, tau=within),
        "dice": lambda: comparison.compute_volume_metrics(*images)["DSC"],
        "iou": lambda: comparison.compute_volume_metrics(*images)["fractionOverlap"],
        "sensitivity": lambda: comparison.compute_volume_metrics(*images)["truePositiveFraction"],
        "specificity": lambda: comparison.compute_volume_metrics(*images)["trueNegativeFraction"],
        "apl@N": lambda within: comparison.compute_metric_total_apl(*volumes(), within),
        "reference-volume": lambda: comparison.compute_volume(volumes()[0]),
        "prediction-volume": lambda: comparison.compute_volume(volumes()[1]),
    }
