"""grand-challenge-metrics, whose percentile is a fraction."""

from typing import Any

from grand_challenge_metrics import stats


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    def matrix() -> Any:
        return stats.calculate_confusion_matrix(reference != 0, prediction != 0, [0, 1])

    return {
        "hd": lambda: stats.hausdorff_distance(reference, prediction, spacing),
        "hdN": lambda percentile: stats.percentile_hausdorff_distance(
            reference, prediction, percentile / 100, spacing
        ),
        "mhd": lambda: stats.modified_hausdorff_distance(reference, prediction, spacing),
        "dice": lambda: stats.dice_from_confusion_matrix(matrix())[1],
        "iou": lambda: stats.jaccard_from_confusion_matrix(matrix())[1],
    }
