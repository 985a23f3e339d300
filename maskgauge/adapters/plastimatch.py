"""The program ``plastimatch dice``, which SlicerRT calls. It reads 3D files and prints 6 decimals.

The distances are those that it marks "(boundary)".
"""

import hashlib
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

# Starting the program is slow, so each pair's other values are kept. Each is read only once: a
# metric that is asked again is measured again.
_unread: dict[Any, dict[str, str]] = {}


def describe(*_: Any) -> dict[str, Any]:
    """Say which program is run, since no Python package holds its version."""
    program = shutil.which("plastimatch")
    if program is None:
        raise FileNotFoundError("plastimatch")
    return {
        "version": subprocess.check_output([program, "--version"], text=True).split()[-1],
        "source": hashlib.sha256(Path(program).read_bytes()).hexdigest()[:16],
        "python": platform.python_version(),
        "dependencies": {"numpy": np.__version__},
        "location": program,
    }


def calls(reference: Any, prediction: Any, spacing: tuple[float, ...]) -> dict[str, Any]:
    if reference.ndim != 3:
        raise NotImplementedError("Plastimatch takes 3D masks only")
    masks = [it.view("uint8") if it.dtype == bool else it for it in (reference, prediction)]
    images = [sitk.GetImageFromArray(mask) for mask in masks]
    unread = _unread.setdefault((*map(sitk.Hash, images), reference.shape, spacing), {})

    def printed(option: str, name: str) -> str:
        if name not in unread:
            with tempfile.TemporaryDirectory() as folder:
                files = [f"{folder}/reference.mha", f"{folder}/prediction.mha"]
                for index, image in enumerate(images):
                    image.SetSpacing(spacing[::-1])
                    sitk.WriteImage(image, files[index])
                done = subprocess.run(["plastimatch", "dice", option, *files], capture_output=True)
            if done.returncode:
                raise RuntimeError(f"plastimatch ended with code {done.returncode}")
            lines = done.stdout.decode().replace(" = ", ":").splitlines()
            unread.update(line.partition(":")[::2] for line in lines if ":" in line)
        return unread.pop(name)

    def distance(name: str) -> str:
        return printed("--hausdorff", f"{name} (boundary)")

    return {
        "hd": lambda: distance("Hausdorff distance"),
        "hd95": lambda: distance("Percent (0.95) Hausdorff distance"),
        "masd": lambda: distance("Avg average Hausdorff distance"),
        "mhd": lambda: distance("Max average Hausdorff distance"),
        "dice": lambda: printed("--dice", "DICE"),
        "sensitivity": lambda: printed("--dice", "SE"),
        "specificity": lambda: printed("--dice", "SP"),
    }
