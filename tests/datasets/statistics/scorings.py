"""Scorings made straight from arrays of values, with no masks."""

import numpy as np

import maskgauge as mg
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.records import LabelScore, PairScore, Source
from maskgauge.datasets.results import Scores
from maskgauge.datasets.settings import Settings


def scoring(frames=1, **given):
    """Each metric is (method, case, label). NaN stands for two empty masks, and inf for a miss."""
    arrays = {
        key: np.asarray(given.pop(key), float) for key in ("hd", "dice", "voe") if key in given
    }
    first = next(iter(arrays.values()))

    def score(at):
        found = {key: float(values[at]) for key, values in arrays.items()}
        return LabelScore(
            reference_voxels=int(not np.isnan(first[at])),
            prediction_voxels=int(np.isfinite(first[at])),
            shared_voxels=int(np.isfinite(first[at])),
            values={"monai": found},
        )

    pairs = [
        PairScore(
            method=f"m{method}",
            case=f"{case // frames}[{case % frames}]" if frames > 1 else str(case),
            frame=case % frames if frames > 1 else None,
            organ="",
            reference=Source(path="r"),
            prediction=Source(path="p"),
            shape=(9, 9),
            spacing=(1, 1),
            unit="px",
            labels={str(n + 1): score((method, case, n)) for n in range(first.shape[2])},
        )
        for method, case in np.ndindex(first.shape[:2])
    ]
    scores = Scores(
        settings=Settings.of(metrics=list(arrays), conventions="monai"),
        pairs=pairs,
        absent=pairs[0].labels["1"],
        analysis=Analysis.of(**given),
    )
    return mg.ScoredDataset(scores=scores)


def rows_of(result, label):
    """Return a table's rows as dictionaries."""
    table = result.makers()[label]()
    return [dict(zip(table.names(), row, strict=True)) for row in table.rows]
