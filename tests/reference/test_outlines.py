"""clDice, boundary IoU, boundary F and added path length equal their definitions."""

import math

import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.morphology import skeletonize

import maskgauge as mg


def pair(seed, shape):
    """Return two masks, which may be empty, reach the edge, or leave wide gaps."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 2.5)
    fields = field, field + ndimage.gaussian_filter(rng.normal(size=shape), 2) / 2
    masks = np.array([one > np.quantile(one, rng.uniform(0.3, 0.9)) for one in fields])
    masks[rng.random(2) < 0.15] = False
    if seed % 3 == 0:
        masks[..., : shape[-1] // 2] = masks[..., -3:, :] = False
    if seed % 3 == 1:
        masks[..., 5:-9] = False
    return masks


def harmonic(first, second):
    return 2 * first * second / (first + second) if first + second else 0


def cldice(reference, prediction):
    def inside(own, other):
        skeleton = skeletonize(np.ascontiguousarray(own))
        return other[skeleton].mean() if skeleton.any() else 0

    return harmonic(inside(reference, prediction), inside(prediction, reference))


def boundary_iou(reference, prediction, width):
    square = np.ones((3,) * reference.ndim)
    first, second = (m & ~ndimage.binary_erosion(m, square, width) for m in (reference, prediction))
    return (first & second).sum() / (first | second).sum()


def boundary_f(reference, prediction, radius):
    def boundary(mask):
        ahead = lambda place: mask[tuple(slice(start, start + 2) for start in place)]  # noqa: E731
        return [place for place in np.ndindex(mask.shape) if (ahead(place) != mask[place]).any()]

    first, second = boundary(reference), boundary(prediction)
    if not (first and second):
        return 0
    near = cdist(first, second) <= radius
    return harmonic(near.any(0).mean(), near.any(1).mean())


def added_path_length(reference, prediction, tolerance, step):
    """Draw and dilate each slice's contours with SimpleITK, as platipy does."""
    pixels = 0
    for masks in zip(reference, prediction, strict=True):
        own, other = (sitk.LabelContour(sitk.GetImageFromArray(np.uint8(m))) for m in masks)
        if tolerance:
            other = sitk.BinaryDilate(other, [math.ceil(tolerance / step)] * 2)
        pixels += (sitk.GetArrayFromImage(own) > sitk.GetArrayFromImage(other)).sum()
    return pixels * step


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("shape", [(60, 140), (9, 20, 26)])
def test_outlines_of_random_masks(shape, seed):
    masks, spacing = pair(seed, shape), (2.5, 0.8, 1.0)[-len(shape) :]
    diagonal = np.linalg.norm(shape)
    definitions = {
        "cldice": lambda: cldice(*masks),
        "boundary-iou": lambda: boundary_iou(*masks, max(1, round(0.02 * diagonal))),
        "boundary-iou@2": lambda: boundary_iou(*masks, 2),
        "boundary-iou@0.5": lambda: boundary_iou(*masks, round(diagonal / 2)),
        "boundary-f": lambda: boundary_f(*masks, math.ceil(0.008 * diagonal)),
        "boundary-f@5": lambda: boundary_f(*masks, 5),
    }
    expected = {name: one() if masks.any() else math.nan for name, one in definitions.items()}
    slices = masks.reshape(2, -1, *shape[-2:])
    expected |= {f"apl@{t}": added_path_length(*slices, t, 0.9) for t in (0, 1, 3, 12)}
    options = {"metrics": list(expected), "spacing": spacing}
    if len(shape) == 3:  # with the axes named, the skeleton is that of the x, y, z array
        expected["cldice"] = cldice(masks[0].T, masks[1].T) if masks.any() else math.nan
        turned = mg.measure(
            masks[0].T, masks[1].T, list(expected), spacing=spacing[::-1], axes="xyz"
        )
        assert dict(turned) == pytest.approx(expected, nan_ok=True)
    whole = mg.measure(*masks, **options, axes="zyx")
    boxed = mg.measure_labels(*masks, **options, labels=[1], axes="zyx")[1]
    assert dict(whole) == pytest.approx(expected, nan_ok=True)
    assert dict(boxed) == pytest.approx(expected, nan_ok=True)


def test_a_mask_that_fills_the_image_has_no_boundary_but_a_miss_still_scores_nothing():
    full = np.ones((5, 5))
    assert mg.measure(full, full, "boundary-f")["boundary-f"] == 1
    assert mg.measure(full, 0 * full, "boundary-f")["boundary-f"] == 0


def test_the_axial_axis_is_never_guessed():
    masks = pair(1, (9, 20, 26))
    with pytest.raises(mg.InputError, match="axes='zyx'"):
        mg.measure(*masks, "apl@1")
    with pytest.raises(mg.InputError, match="not 'xxy'"):
        mg.measure(*masks, "apl@1", axes="xxy")
    assert "axes=zxy" in mg.measure(*masks, "apl@1", axes="zxy").signature("apl@1")


@pytest.mark.shared
def test_platipys_added_path_length_of_a_parotid(shared):
    images = [
        sitk.ReadImage(shared / "headneck" / who / "0522c0017" / "Parotid-Lt.nrrd")
        for who in ("oncologist", "radiographer")
    ]
    masks, spacing = map(sitk.GetArrayFromImage, images), images[0].GetSpacing()[::-1]
    found = mg.measure(*masks, ["apl@0", "apl@1", "apl@3"], spacing=spacing, axes="zyx")
    assert list(found.values()) == pytest.approx([808.5, 147.0, 49.0], abs=0.05)
