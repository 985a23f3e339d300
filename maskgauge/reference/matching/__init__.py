"""Template matching by the partial Hausdorff distance."""
