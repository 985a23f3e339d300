"""Axis orders, crops, shears and the two forms of a NIfTI header."""

import itertools

import nibabel
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_array_equal

from maskgauge.datasets.io.axes import parse_axes
from maskgauge.datasets.io.reading import read
from tests.datasets.files import AFFINE, SPACING, itk, nifti, npy, volumes
from tests.datasets.io.writers import aligned, pillow, refused, tiff

VOLUME = volumes()[0]
ORDERS = ["".join(order) for order in itertools.permutations("xyz")]


def stored(volume, order):
    return np.einsum(f"xyz->{order}", volume)


@pytest.mark.parametrize("order", ORDERS)
def test_a_shape_that_fits_one_order_needs_no_option(order, tmp_path):
    pair = nifti(tmp_path / "a.nii", VOLUME), npy(tmp_path / "a.npy", stored(VOLUME, order))
    assert_array_equal(aligned(*pair)[1].array, VOLUME)
    with refused(f"does not fit --axes .* Pass --axes {order}:"):
        aligned(*pair, axes=order[::-1])


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("volume", [VOLUME[:17], VOLUME[:9, :9]])
def test_a_shape_that_fits_several_orders_needs_axes(order, volume, tmp_path):
    pair = nifti(tmp_path / "a.nii", volume), npy(tmp_path / "a.npy", stored(volume, order))
    for files in (pair, pair[::-1]):
        with refused(f"more than one axis order.*--axes [xyz or]*{order}"):
            aligned(*files)
    assert_array_equal(aligned(*pair, axes=order)[1].array, volume)
    grid, other = aligned(*pair[::-1], axes=order)
    assert_array_equal(other.array, grid.array)
    assert grid.spacing == pytest.approx([SPACING["xyz".index(axis)] for axis in order])


def test_ignoring_the_placement_does_not_choose_between_orders(tmp_path):
    header = nifti(tmp_path / "a.nii", VOLUME[:17])
    with refused("--axes"):
        aligned(header, npy(tmp_path / "a.npy", VOLUME[:17].T), ignore_placement=True)
    as_stored = aligned(header, npy(tmp_path / "a.npy", VOLUME[:17]), ignore_placement=True)
    assert_array_equal(as_stored[1].array, VOLUME[:17])


def test_a_square_picture_needs_axes_and_a_calibrated_stack_does_not(tmp_path):
    plane = VOLUME[:17, :, 2]
    pair = nifti(tmp_path / "a.nii", plane[..., None]), pillow(tmp_path / "a.png", plane.T)
    with refused("--axes yx or xy"):
        aligned(*pair)
    for axes in ("yx", "zyx"):
        assert_array_equal(aligned(*pair, axes=axes)[1].array, plane)
    metadata = {"axes": "ZYX", "spacing": 2, "unit": "mm"}
    stack = tiff(tmp_path / "a.tif", VOLUME[:17].T, imagej=True, metadata=metadata)
    header = nifti(tmp_path / "a.nii", VOLUME[:17], np.diag([1, 1, 2, 1]))
    assert_array_equal(aligned(header, stack)[1].array, VOLUME[:17])


def test_axes_are_named_once_each():
    assert parse_axes("Z, X, Y") == "zxy"
    for text in ("", "xxy", "xz", "tzyx"):
        with refused("--axes names"):
            parse_axes(text)


OBLIQUE = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(0.3, 0.2, 0.1)) @ AFFINE


@pytest.mark.parametrize("seed", range(60))
def test_a_crop_is_put_back_where_nibabel_took_it(seed, tmp_path):
    random = np.random.default_rng(seed)
    whole = nibabel.Nifti1Image(random.integers(1, 9, VOLUME.shape, "u1"), OBLIQUE)
    low = random.integers((1, 0, 0), VOLUME.shape)
    high = np.where(random.random(3) < 0.3, low + 1, random.integers(low, VOLUME.shape) + 1)
    box = tuple(map(slice, low, high))
    turn = np.transpose([random.permutation(3), random.choice([-1, 1], 3)])
    whole.slicer[box].as_reoriented(turn).to_filename(tmp_path / "part.nii")
    whole.to_filename(tmp_path / "whole.nii")
    background = seed % 2 * 255
    padded = np.full(VOLUME.shape, background)
    padded[box] = whole.dataobj[box]

    pair = tmp_path / "whole.nii", tmp_path / "part.nii"
    grid, part = aligned(*pair, background=background)
    assert_array_equal(part.array, padded)
    assert grid.spacing == pytest.approx(SPACING)
    # As the reference, it keeps its own axes: compare where each voxel lies.
    part, grid = aligned(*pair[::-1], background=background)
    indices = np.indices(part.array.shape).reshape(3, -1).T
    to_whole = np.linalg.inv(OBLIQUE) @ np.vstack([part.affines[0], [0, 0, 0, 1]])
    places = tuple(np.rint(nibabel.affines.apply_affine(to_whole, indices)).astype(int).T)
    assert_array_equal(part.array.ravel(), padded[places])
    assert_array_equal(grid.array.ravel(), whole.dataobj[places])
    assert part.spacing == pytest.approx(np.linalg.norm(part.affines[0][:, :3], axis=0))


def test_an_empty_crop_is_empty_wherever_it_lies(tmp_path):
    whole = nifti(tmp_path / "a.nii", VOLUME)
    for path in (
        nifti(tmp_path / "corner.nii", 0 * VOLUME[:5, :5, :2]),
        itk(tmp_path / "inside.nrrd", 0 * VOLUME[:5, :5, :1], start=(3, 4, 5)),
        nifti(tmp_path / "voxel.nii", 0 * VOLUME[:1, :1, :1], np.eye(4)),
    ):
        for grid, empty in aligned(whole, path), aligned(path, whole)[::-1]:
            assert_array_equal([grid.array, empty.array], [VOLUME, 0 * VOLUME])
            assert empty.spacing == pytest.approx(SPACING)


def test_a_crop_is_not_padded_with_a_class(tmp_path):
    part = itk(tmp_path / "a.mha", VOLUME[2:], start=(2, 0, 0))
    with refused("no value is background"):
        aligned(nifti(tmp_path / "a.nii", VOLUME), part, background=None)


NOT_CROPS = {
    "copied header": (np.s_[2:, 3:], (0, 0, 0), "Both have one origin"),
    "a slice short": (np.s_[1:], (0, 0, 0), "Both have one origin"),
    "resized": (np.s_[::2, ::2], (0, 0, 0), "Both have one origin"),
    "half a voxel": (np.s_[2:, 3:], (1.5, 3, 0), "shifted by 0.35 mm"),
    "sticking out": (np.s_[2:, 3:], (3, 3, 0), "neither lies within"),
    "same shape": (np.s_[:], (2, 0, 0), "shifted by 1.4 mm"),
}


@pytest.mark.parametrize("way", NOT_CROPS)
def test_what_may_be_no_crop_is_refused(way, tmp_path):
    box, start, cause = NOT_CROPS[way]
    pair = nifti(tmp_path / "a.nii", VOLUME), itk(tmp_path / "a.mha", VOLUME[box], start=start)
    for files in (pair, pair[::-1]):
        with refused(cause):
            aligned(*files)


@pytest.mark.parametrize("box", [np.s_[:17, :16, :8], np.s_[..., :7], np.s_[:6], np.s_[..., :3]])
def test_a_crop_may_start_at_the_first_voxel(box, tmp_path):
    prediction, padded = np.roll(VOLUME, 1, 0), np.zeros_like(VOLUME)
    padded[box] = prediction[box]
    pair = nifti(tmp_path / "a.nii", VOLUME), itk(tmp_path / "a.mha", prediction[box])
    for whole, part in aligned(*pair), aligned(*pair[::-1])[::-1]:
        assert_array_equal([whole.array, part.array], [VOLUME, padded])


def test_ignore_placement_is_advised_only_where_it_works(tmp_path):
    whole = nifti(tmp_path / "a.nii", VOLUME)
    with refused("spacing is .* Resample it$"):
        aligned(whole, nifti(tmp_path / "b.nii", VOLUME[::2], AFFINE * [2, 1, 1, 1]))
    with refused("spacing is .* --ignore-placement"):
        aligned(whole, nifti(tmp_path / "b.nii", VOLUME, AFFINE * [2, 1, 1, 1]))


def test_the_manuals_way_to_pad_a_corner_works(tmp_path):
    whole, corner = nifti(tmp_path / "a.nii", VOLUME), itk(tmp_path / "a.mha", VOLUME[..., :7])
    images = SimpleITK.ReadImage(corner), SimpleITK.ReadImage(whole)
    SimpleITK.WriteImage(
        SimpleITK.Resample(*images, interpolator=SimpleITK.sitkNearestNeighbor), corner
    )
    assert_array_equal(aligned(whole, corner)[1].array, VOLUME)


def test_two_slices_must_be_the_same_slice_unless_slicer_cropped_both(tmp_path):
    slicer = {"Segmentation_ReferenceImageExtentOffset": "0 0 0"}
    plane = VOLUME[..., 2:3]
    with refused("shifted by 5 mm"):
        aligned(*(itk(tmp_path / f"{z}.nrrd", plane, start=(0, 0, z)) for z in (2, 4)))
    pair = aligned(
        *(itk(tmp_path / f"{z}.nrrd", plane, start=(0, 0, z), fields=slicer) for z in (2, 4))
    )
    assert_array_equal([image.array.any(axis=(0, 1)) for image in pair], [[1, 0, 0], [0, 0, 1]])
    assert pair[0].spacing == pytest.approx(SPACING)


def test_a_2d_file_is_no_slice_of_a_volume(tmp_path):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(VOLUME[..., 2].T), tmp_path / "a.mha")
    with refused("it has 20 x 17 voxels"):
        aligned(nifti(tmp_path / "a.nii", VOLUME, np.diag([-1, -1, 1, 1])), tmp_path / "a.mha")


def sheared(degrees):
    affine = AFFINE.copy()
    affine[1, 2] = SPACING[2] * np.tan(np.radians(degrees))
    return affine


def test_a_slight_shear_must_be_shared(tmp_path):
    whole = nifti(tmp_path / "a.nii", VOLUME, sheared(0.5))
    nibabel.load(whole).slicer[1:, 1:, 1:].as_reoriented([[0, 1], [1, 1], [2, -1]]).to_filename(
        tmp_path / "part.nii"
    )
    assert_array_equal(aligned(whole, tmp_path / "part.nii")[1].array, VOLUME)
    with refused("by 0.5 degrees"):
        aligned(whole, nifti(tmp_path / "b.nii", VOLUME))
    with refused("sheared: two axes are 0.7 degrees"):
        read(nifti(tmp_path / "b.nii", VOLUME, sheared(0.7)))


def with_forms(path, array, qform, sform):
    image = nibabel.Nifti1Image(array, None)
    image.set_qform(qform, 1)
    image.set_sform(sform, 2)
    image.to_filename(path)
    return path


MIRROR = np.array([[-1, 0, 0, len(VOLUME) - 1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


@pytest.mark.parametrize("other", [AFFINE, AFFINE @ MIRROR])
def test_forms_that_disagree_mirror_no_mask(other, tmp_path):
    torn = with_forms(tmp_path / "torn.nii", VOLUME, AFFINE, AFFINE @ MIRROR)
    plain = nifti(tmp_path / "plain.nii", VOLUME, other)
    with refused("^the reference's qform and sform disagree"):
        aligned(torn, plain)
    with refused("^its qform and sform disagree"):
        aligned(plain, torn)
    assert_array_equal(aligned(torn, plain, ignore_placement=True)[1].array, VOLUME)
    assert_array_equal(aligned(torn, torn)[1].array, VOLUME)


@pytest.mark.parametrize("other", [AFFINE, OBLIQUE])
def test_the_one_form_that_fits_is_taken(other, tmp_path):
    registered = with_forms(tmp_path / "a.nii", VOLUME, AFFINE, OBLIQUE)
    flipped = nifti(tmp_path / "b.nii", VOLUME[::-1], other @ MIRROR)
    assert_array_equal(aligned(registered, flipped)[1].array, VOLUME)


def test_an_sform_of_ones_gives_way_to_pixdim(tmp_path):
    both = with_forms(tmp_path / "a.nii", VOLUME, AFFINE, np.diag([-1, -1, 1, 1]))
    assert_array_equal(aligned(both, itk(tmp_path / "a.nrrd", VOLUME))[1].array, VOLUME)
    alone = nifti(
        tmp_path / "b.nii", VOLUME, np.eye(4), edit=lambda image: image.header.set_zooms(SPACING)
    )
    for path in (both, alone):
        assert aligned(path, path)[0].spacing == pytest.approx(SPACING)
