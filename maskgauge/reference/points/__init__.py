"""Point sets, poses and the weighted Hausdorff distance."""
