"""scikit-image, which measures in pixels."""

from typing import Any

from skimage.metrics import hausdorff_distance


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    if len(set(spacing)) > 1:
        raise NotImplementedError("scikit-image takes no spacing")
    return {
        "hd": lambda: spacing[0] * hausdorff_distance(reference, prediction),
        "mhd": lambda: spacing[0] * hausdorff_distance(reference, prediction, method="modified"),
    }
