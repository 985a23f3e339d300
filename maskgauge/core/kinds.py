"""The table of metrics: one row for each kind, with all that other code may assume of it."""

import math
from functools import partial
from typing import Literal, NamedTuple

Family = Literal["distance", "overlap", "volume", "outline", "lesion", "lesion-wise"]


class Parameter(NamedTuple):
    """The number in a metric's name, and its range."""

    name: str
    low: float
    high: float
    span: str
    example: str
    optional: bool = False


class Kind(NamedTuple):
    """One row of `KINDS`.

    Attributes
    ----------
    title, formula
        The long name for a paper, and the line that ``maskgauge list`` shows.
    length_power
        The power of the spacing's unit in the value: 0 for a share, 1 for mm, 2 for mm².
    unit
        A unit that does not follow the spacing's.
    best
        The value of a perfect prediction. Nearer to it is better. NaN if the metric only describes
        one mask, and so ranks nothing.
    signed
        Whether it can be negative.
    miss
        The value if one mask is empty, or None if the formula gives one.
    penalties
        How many times a miss costs the penalty of an empty policy.
    directed
        Whether it has the forms ``:from-ref`` and ``:from-pred``.
    """

    family: Family
    title: str
    formula: str
    parameter: Parameter | None = None
    length_power: int = 0
    unit: str = ""
    best: float = 0.0
    signed: bool = False
    miss: float | None = None
    penalties: int = 0
    directed: bool = False


_PERCENTILE = Parameter("percentile", 0, 100, "from 0 to 100", "hd95", optional=True)
_FRACTION = Parameter("fraction", math.ulp(0), 1, "in (0, 1]", "phd@0.8")
_TOLERANCE = Parameter("tolerance", 0, 1e300, "of 0 or more", "nsd@2")
_WIDTH = Parameter("width", math.ulp(0), 1e9, "above 0", "boundary-iou@0.02", optional=True)
_REACH = _WIDTH._replace(name="tolerance", example="boundary-f@0.008")

_LENGTH = Kind("distance", "", "", length_power=1, miss=math.inf, penalties=1)._replace
_AREA = _LENGTH(length_power=2)._replace
_ML = partial(Kind, unit="ml")
_SHARE = partial(Kind, best=1.0)

# fmt: off
KINDS: dict[str, Kind] = {
    "hd": _LENGTH(title="Hausdorff distance", parameter=_PERCENTILE, directed=True,
                  formula="the largest distance; hd95, hd99.5, ... are percentiles"),
    "phd": _LENGTH(title="partial Hausdorff distance", parameter=_FRACTION, directed=True,
                   formula="phd@F, the K-th smallest distance, K = ceil(F x n)"),
    "mhd": _LENGTH(title="modified Hausdorff distance",
                   formula="the larger of the two directed means"),
    "masd": _LENGTH(title="mean average surface distance",
                    formula="the mean of the two directed means"),
    "assd": _LENGTH(title="average symmetric surface distance",
                    formula="the mean of both lists together"),
    "ahd": _LENGTH(title="average Hausdorff distance", penalties=2,
                   formula="the sum of the two directed means"),
    "asd": _LENGTH(title="average surface distance", directed=True,
                   formula="one directed mean: asd:from-ref or asd:from-pred"),
    "mse": _AREA(title="mean squared distance", directed=True,
                 formula="the mean squared distance of both lists together"),
    "rmse": _LENGTH(title="root mean squared distance", directed=True, formula="the root of mse"),
    "nsd": Kind("distance", "normalised surface distance", "nsd@T, the share of points within T",
                _TOLERANCE, best=1.0, miss=0.0, directed=True),
    "hd-squared": _AREA(title="squared Hausdorff distance", directed=True,
                        formula="the square of hd"),
    "chamfer-squared": _AREA(title="squared chamfer distance", penalties=2,
                             formula="the sum of the two directed mean squared distances"),
    "dice": Kind("overlap", "Dice coefficient", "2TP / (2TP + FP + FN)", best=1.0),
    "iou": Kind("overlap", "intersection over union", "TP / (TP + FP + FN)", best=1.0),
    "sensitivity": Kind("overlap", "sensitivity", "TP / (TP + FN)", best=1.0),
    "ppv": Kind("overlap", "positive predictive value", "TP / (TP + FP)", best=1.0),
    "specificity": Kind("overlap", "specificity", "TN / (TN + FP), over the whole image", best=1.0),
    "fpvf": Kind("overlap", "false positive volume fraction", "FP / (TP + FN)"),
    "fnvf": Kind("overlap", "false negative volume fraction", "FN / (TP + FN)"),
    "voe": Kind("overlap", "volumetric overlap error", "1 - iou"),
    "ve": Kind("overlap", "signed relative volume error", "(|P| - |R|) / |R|", signed=True),
    "reference-volume": _ML("volume", "reference volume", "|R|, in ml", best=math.nan),
    "prediction-volume": _ML("volume", "predicted volume", "|P|, in ml", best=math.nan),
    "volume-difference": _ML("volume", "absolute volume difference", "||P| - |R||, in ml"),
    "signed-volume-difference": _ML("volume", "signed volume difference", "|P| - |R|, in ml",
                                    signed=True),
    "cldice": _SHARE("outline", "centreline Dice",
                     "the harmonic mean of each skeleton's share in the other mask"),
    "boundary-iou": _SHARE("outline", "boundary IoU", "the IoU of a band inside each mask", _WIDTH),
    "boundary-f": _SHARE("outline", "boundary F-measure",
                         "the harmonic mean of each boundary's share near the other", _REACH),
    "apl": Kind("outline", "added path length",
                "apl@T, the length of the reference's contours beyond T of the prediction's",
                _TOLERANCE._replace(example="apl@3"), length_power=1),
    "reference-count": Kind("lesion", "reference lesion count", "the reference's lesions",
                            best=math.nan),
    "prediction-count": Kind("lesion", "predicted lesion count", "the prediction's lesions",
                             best=math.nan),
    "count-difference": Kind("lesion", "absolute lesion count difference",
                             "the difference of the two counts, without its sign"),
    "lesion-f1": _SHARE("lesion", "lesion F1 score", "2TP / (2TP + FP + FN), of lesions"),
    "lesion-precision": _SHARE("lesion", "lesion precision", "TP / (TP + FP), of lesions"),
    "lesion-recall": _SHARE("lesion", "lesion recall", "TP / (TP + FN), of lesions"),
    "false-volume": _ML("lesion", "false positive volume", "of the false lesions, in ml"),
    "missed-volume": _ML("lesion", "false negative volume", "of the missed lesions, in ml"),
    "pq": _SHARE("lesion", "panoptic quality", "sq x rq"),
    "sq": _SHARE("lesion", "segmentation quality", "the mean IoU of the matched instances"),
    "rq": _SHARE("lesion", "recognition quality", "2TP / (2TP + FP + FN), of instances"),
}
# fmt: on
ALIASES = {"jaccard": "iou", "recall": "sensitivity", "precision": "ppv"}

# Any metric of two masks has a lesion-wise form. Its lesions' choices say what a miss costs.
LESION_WISE = {
    f"lesion-{name}": row._replace(
        family="lesion-wise",
        title=f"lesion-wise {row.title}",
        formula=f"the mean of {name} over the lesions",
        penalties=0,
    )
    for name, row in KINDS.items()
    if row.family != "lesion"
}


def kinds_of(family: Family) -> list[str]:
    """Return the names of one family's rows."""
    return [name for name, row in KINDS.items() if row.family == family]
