"""seg-metrics' `write_metrics`, with no file to write."""

from functools import cache
from typing import Any

from seg_metrics.seg_metrics import write_metrics


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    label = int(max(reference.max(), prediction.max(), 1))

    @cache
    def measured(*names: str) -> Any:
        (row,) = write_metrics(
            [label], gdth_img=reference, pred_img=prediction, spacing=spacing, metrics=list(names)
        )
        return {name: row[name][0] for name in names}

    distances = ("hd", "hd95", "msd")
    rates = ("dice", "jaccard", "recall", "precision", "fnr")
    return {
        "hd": lambda: measured(*distances)["hd"],
        "hd95": lambda: measured(*distances)["hd95"],
        "assd": lambda: measured(*distances)["msd"],
        "dice": lambda: measured(*rates)["dice"],
        "iou": lambda: measured(*rates)["jaccard"],
        "sensitivity": lambda: measured(*rates)["recall"],
        "ppv": lambda: measured(*rates)["precision"],
        "fnvf": lambda: measured(*rates)["fnr"],
    }
