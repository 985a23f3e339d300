"""MONAI's metric classes: the mean that `aggregate` gives for a batch of one image."""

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

    def spaced(metric: Any, **options: Any) -> Any:
        return mean(metric(include_background=True, **options), spacing=spacing)

    return {
        "hd": lambda: spaced(metrics.HausdorffDistanceMetric),
        "hdN": lambda percentile: spaced(metrics.HausdorffDistanceMetric, percentile=percentile),
        "assd": lambda: spaced(metrics.SurfaceDistanceMetric, symmetric=True),
        "asd:from-pred": lambda: spaced(metrics.SurfaceDistanceMetric),
        "nsd@N": lambda within: spaced(
            metrics.SurfaceDiceMetric, class_thresholds=[within], use_subvoxels=subvoxels
        ),
        "dice": lambda: mean(metrics.DiceMetric()),
        "iou": lambda: mean(metrics.MeanIoU()),
    }
