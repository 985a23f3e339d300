"""Small label maps, saved by the libraries that users save them with."""

import nibabel
import numpy as np
import SimpleITK

import maskgauge as mg

SPACING = (0.7, 1.1, 2.5)
ORIGIN = (-12.5, 40.0, 7.0)
AFFINE = nibabel.affines.from_matvec(np.diag(SPACING), ORIGIN)
METRICS = ["dice", "specificity", "hd", "hd95", "assd", "nsd@2"]


def volumes():
    """Return a reference and a prediction, as x, y, z, with no symmetry to hide a flip."""
    reference, prediction = np.zeros((2, 20, 17, 9), np.uint8)
    reference[2:9, 3:8, 1:4], reference[11:18, 9:15, 4:7], reference[3, 12, 6] = 1, 2, 4
    prediction[3:12, 3:7, 2:4], prediction[12:16, 8:16, 4:8], prediction[5, 13, 6] = 1, 2, 4
    return reference, prediction


def pictures():
    """Return a reference and a prediction, as rows and columns of 0 and 255."""
    return tuple(((volume == 1).any(axis=2) * 255).astype(np.uint8) for volume in volumes())


def nifti(path, array, affine=AFFINE, unit="mm", edit=lambda image: None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(array, affine, dtype=array.dtype)
    image.header.set_xyzt_units(unit)
    edit(image)
    image.to_filename(path)
    return path


def itk(path, array, *, compress=True, fields=(), start=(0, 0, 0)):
    """Save on the grid of `AFFINE` as ITK-SNAP and 3D Slicer do, through ITK."""
    image = SimpleITK.GetImageFromArray(array.T)
    image.SetSpacing(SPACING)
    image.SetOrigin((np.add(ORIGIN, np.multiply(start, SPACING)) * (-1, -1, 1)).tolist())
    image.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    for name, value in dict(fields).items():
        image.SetMetaData(name, value)
    SimpleITK.WriteImage(image, str(path), compress)
    return path


def npy(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)
    return path


def values(result):
    """Return a scoring's values by label, convention and metric."""
    return {tuple(row[2:5]): row[5] for row in result.table().rows}


def scored(reference, prediction, **options):
    return values(mg.score(reference, prediction, metrics=METRICS, **options))


def expected(reference, prediction, spacing):
    """Return the values of the arrays themselves, with no file, pairing or crop involved."""
    labels = np.union1d(reference, prediction)[1:].tolist()
    return {
        (str(label if len(labels) > 1 else 1), convention, metric): value
        for label in labels
        for convention, found in mg.compare(
            reference == label, prediction == label, METRICS, spacing=spacing
        ).items()
        for metric, value in found.items()
    }
