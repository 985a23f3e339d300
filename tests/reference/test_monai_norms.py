"""Taxicab and chessboard distances equal MONAI's, which takes no spacing with them."""

import numpy as np
import pytest
import torch
from monai.metrics import compute_average_surface_distance, compute_hausdorff_distance
from scipy import ndimage

import maskgauge as mg


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("norm", ["taxicab", "chessboard"])
@pytest.mark.parametrize("shape", [(40, 55), (12, 17, 20)])
def test_equal_to_monai(norm, shape):
    rng = np.random.default_rng(shape)
    masks = [ndimage.gaussian_filter(rng.normal(size=shape), 2) > 0.05 for _ in range(2)]
    y, y_pred = (torch.from_numpy(mask)[None, None] for mask in masks)
    options = {"y_pred": y_pred, "y": y, "include_background": True, "distance_metric": norm}
    expected = {
        "hd": compute_hausdorff_distance(**options),
        "hd95": compute_hausdorff_distance(**options, percentile=95),
        "hd80:from-pred": compute_hausdorff_distance(**options, percentile=80, directed=True),
        "assd": compute_average_surface_distance(**options, symmetric=True),
        "asd:from-pred": compute_average_surface_distance(**options),
    }
    convention = mg.Convention(points="face-border", distance=norm)
    values = mg.measure(*masks, list(expected), convention=convention)
    assert dict(values) == pytest.approx({k: float(v) for k, v in expected.items()}, rel=1e-5)
