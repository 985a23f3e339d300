"""MONAI's metric functions, on a batch of one image with one channel."""

from functools import cache
from inspect import signature
from typing import Any

import numpy as np
import torch
from monai import metrics
from scipy import ndimage


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    y, y_pred = torch.from_numpy(reference)[None, None], torch.from_numpy(prediction)[None, None]

    def offered(*names: str) -> Any:
        for name in names:
            if hasattr(metrics, name):
                return getattr(metrics, name)
        raise NotImplementedError(f"this MONAI has no {names[0]}")

    def spaced(function: Any, *arguments: Any, **options: Any) -> float:
        if "spacing" in signature(function).parameters:
            options["spacing"] = spacing
        elif set(spacing) != {1}:
            raise NotImplementedError("this MONAI takes no spacing")
        return float(function(*arguments, include_background=True, **options))

    def hd(*masks: Any, **options: Any) -> float:
        return spaced(metrics.compute_hausdorff_distance, *masks, **options)

    @cache
    def mean(*masks: Any, **options: Any) -> float:
        return spaced(metrics.compute_average_surface_distance, *masks, **options)

    def rate(name: str) -> Any:
        matrix = metrics.get_confusion_matrix(y_pred, y)
        return metrics.compute_confusion_matrix_metric(name, matrix)

    def panoptic(name: str) -> Any:
        """MONAI takes instance maps, so each connected component is given a number."""
        joined = np.ones((3,) * reference.ndim)
        maps = (torch.from_numpy(ndimage.label(it, joined)[0]) for it in (prediction, reference))
        return offered("compute_panoptic_quality")(*maps, metric_name=name)

    return {
        "hd": lambda: hd(y_pred, y),
        "hdN": lambda percentile: hd(y_pred, y, percentile=percentile),
        "hd:from-ref": lambda: hd(y, y_pred, directed=True),
        "hd:from-pred": lambda: hd(y_pred, y, directed=True),
        "hdN:from-ref": lambda percentile: hd(y, y_pred, percentile=percentile, directed=True),
        "hdN:from-pred": lambda percentile: hd(y_pred, y, percentile=percentile, directed=True),
        "assd": lambda: mean(y_pred, y, symmetric=True),
        "asd:from-ref": lambda: mean(y, y_pred),
        "asd:from-pred": lambda: mean(y_pred, y),
        "mhd": lambda: np.max([mean(y, y_pred), mean(y_pred, y)]),
        "masd": lambda: np.mean([mean(y, y_pred), mean(y_pred, y)]),
        "nsd@N": lambda within: spaced(offered("compute_surface_dice"), y_pred, y, [within]),
        "dice": lambda: offered("compute_dice", "compute_meandice")(y_pred, y),
        "iou": lambda: offered("compute_iou", "compute_meaniou")(y_pred, y),
        "sensitivity": lambda: rate("sensitivity"),
        "ppv": lambda: rate("precision"),
        "specificity": lambda: rate("specificity"),
        "fnvf": lambda: rate("miss rate"),
        "pq": lambda: panoptic("pq"),
        "sq": lambda: panoptic("sq"),
        "rq": lambda: panoptic("rq"),
    }
