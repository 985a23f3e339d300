"""TorchMetrics' segmentation functions, on a batch of one image with one channel."""

from typing import Any

import torch
from torchmetrics.functional import segmentation


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    target = torch.from_numpy(reference)[None, None]
    preds = torch.from_numpy(prediction)[None, None]
    channel = {"num_classes": 1, "include_background": True}

    def hd(*masks: Any, **options: Any) -> Any:
        if reference.ndim != 2:
            raise NotImplementedError("TorchMetrics measures distances in 2D only")
        return segmentation.hausdorff_distance(*masks, spacing=list(spacing), **channel, **options)

    return {
        "hd": lambda: hd(preds, target),
        "hd:from-ref": lambda: hd(target, preds, directed=True),
        "hd:from-pred": lambda: hd(preds, target, directed=True),
        "dice": lambda: segmentation.dice_score(preds, target, average="macro", **channel),
        "iou": lambda: segmentation.mean_iou(preds, target, **channel),
    }
