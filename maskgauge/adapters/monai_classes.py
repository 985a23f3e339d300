"""MONAI's metric classes: the mean that `aggregate` gives for a batch of one image."""

from inspect import signature
from typing import Any

import torch
from monai import metrics


def calls(
    reference: Any, prediction: Any, spacing: tuple[float, ...], subvoxels: bool = False
) -> dict[str, Any]:
    y, y_pred = torch.from_numpy(reference)[None, None], torch.from_numpy(prediction)[None, None]

    def mean(metric: Any, **options: Any) -> Any:
        metric(y_pred, y, **options)
        return metric.aggregate()

    def offered(name: str) -> Any:
        if not hasattr(metrics, name):
            raise NotImplementedError(f"this MONAI has no {name}")
        return getattr(metrics, name)

    def spaced(metric: Any, **options: Any) -> Any:
        if "spacing" in signature(metrics.compute_hausdorff_distance).parameters:
            return mean(metric(include_background=True, **options), spacing=spacing)
        if set(spacing) != {1}:
            raise NotImplementedError("this MONAI takes no spacing")
        return mean(metric(include_background=True, **options))

    def nsd(within: float) -> Any:
        metric = offered("SurfaceDiceMetric")
        if not subvoxels:
            return spaced(metric, class_thresholds=[within])
        if "use_subvoxels" not in signature(metric).parameters:
            raise NotImplementedError("this MONAI has no use_subvoxels")
        return spaced(metric, class_thresholds=[within], use_subvoxels=True)

    return {
        "hd": lambda: spaced(metrics.HausdorffDistanceMetric),
        "hdN": lambda percentile: spaced(metrics.HausdorffDistanceMetric, percentile=percentile),
        "assd": lambda: spaced(metrics.SurfaceDistanceMetric, symmetric=True),
        "asd:from-pred": lambda: spaced(metrics.SurfaceDistanceMetric),
        "nsd@N": lambda within: nsd(within),
        "dice": lambda: mean(metrics.DiceMetric()),
        "iou": lambda: mean(offered("MeanIoU")()),
    }
