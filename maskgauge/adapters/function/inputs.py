"""The names that a call may use beside the audited code's own. A snippet quotes these functions."""

import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

MODULES = {"np": "numpy", "torch": "torch", "sitk": "SimpleITK"}
GIVEN = (
    *MODULES,
    *("tensor", "one_hot", "as_logits", "sitk_image", "nifti_image", "nifti_file", "isotropic"),
)


class UnevenError(ValueError):
    """The code takes one number for the spacing, and the voxels' sides differ."""


def given(name: str) -> Any:
    return importlib.import_module(MODULES[name]) if name in MODULES else globals()[name]


def tensor(mask: Any) -> Any:
    import torch

    return torch.from_numpy(mask)


def one_hot(mask: Any) -> Any:
    return np.stack([mask == 0, mask != 0]).astype(mask.dtype)


def as_logits(mask: Any) -> Any:
    return (mask != 0) * 80.0 - 40.0


def sitk_image(mask: Any, spacing: Sequence[float]) -> Any:
    import SimpleITK

    image = SimpleITK.GetImageFromArray(mask.astype("uint8") if mask.dtype == bool else mask)
    image.SetSpacing(spacing[::-1])
    return image


def nifti_image(mask: Any, spacing: Sequence[float]) -> Any:
    import nibabel

    voxels = mask.astype("uint8") if mask.dtype == bool else mask
    affine = np.diag([*spacing, 1, 1][:4])
    return nibabel.Nifti1Image(voxels, affine, dtype=voxels.dtype)  # type: ignore[no-untyped-call]


def nifti_file(image: Any, name: str) -> str:
    import tempfile

    path = f"{tempfile.gettempdir()}/maskgauge-{name}.nii.gz"
    if hasattr(image, "to_filename"):
        image.to_filename(path)
    else:
        import SimpleITK

        SimpleITK.WriteImage(image, path)
    return path


def isotropic(spacing: Sequence[float]) -> float:
    if len(set(spacing)) > 1:
        raise UnevenError("it takes one number for the spacing")
    return spacing[0]
