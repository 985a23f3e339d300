"""MeshMetrics (pymeshmetrics), which meshes both masks once and keeps their distances."""

from typing import Any

from meshmetrics import DistanceMetrics


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    meshes = DistanceMetrics(verbose=False)
    meshes.set_input(reference, prediction, spacing)
    return {
        "hd": lambda: meshes.hd(),
        "hdN": lambda percentile: meshes.hd(percentile),
        "assd": lambda: meshes.assd(),
        "masd": lambda: meshes.masd(),
        "nsd@N": lambda within: meshes.nsd(within),
        "dice": lambda: meshes.dsc(),
        "iou": lambda: meshes.iou(),
    }
