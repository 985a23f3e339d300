"""panoptica's metric functions. What it names ASSD is the mean of the two directed means."""

from typing import Any

from panoptica.metrics import Metric


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    def spaced(name: str, **options: Any) -> Any:
        if not hasattr(Metric, name):
            raise NotImplementedError(f"this panoptica has no {name}")
        return Metric[name](reference, prediction, voxelspacing=spacing, **options)

    return {
        "hd": lambda: spaced("HD"),
        "hd95": lambda: spaced("HD95"),
        "masd": lambda: spaced("ASSD"),
        "nsd@N": lambda within: spaced("NSD", threshold=within),
        "dice": lambda: Metric.DSC(reference, prediction),
        "iou": lambda: Metric.IOU(reference, prediction),
        "ve": lambda: Metric.RVD(reference, prediction),
    }
