"""Time is read frame by frame, and no batch or channel axis is taken for space."""

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from numpy.testing import assert_array_equal

from maskgauge.datasets.io.reading import read, read_frames
from tests.datasets.files import AFFINE, SPACING, itk, nifti, npy, volumes
from tests.datasets.io.writers import aligned, listed, refused, tiff

VOLUME = volumes()[0]
TIMES = [np.roll(VOLUME, step, 0) for step in range(3)]
PLANE = VOLUME.max(axis=2).clip(0, 2)
ONE_HOT = np.stack([label == PLANE for label in range(3)]).astype("u1")


def series(path, arrays):
    """Save volumes as one 4D image, through ITK."""
    images = [SimpleITK.ReadImage(itk(path.with_name("frame.mha"), array)) for array in arrays]
    SimpleITK.WriteImage(SimpleITK.JoinSeries(images), path)
    return path


def mgz(path, array):
    nibabel.MGHImage(array, AFFINE).to_filename(path)
    return path


SERIES = {
    "nifti": lambda d, times: nifti(d / "a.nii.gz", np.stack(times, -1)),
    "mgz": lambda d, times: mgz(d / "a.mgz", np.stack(times, -1)),
    "sequence": lambda d, times: listed(d / "a.seq.nrrd", times),
    **{
        f"itk {ending}": lambda d, times, ending=ending: series(d / f"a.{ending}", times)
        for ending in ("nii", "nrrd", "mha")
    },
}


@pytest.mark.parametrize("way", SERIES)
@pytest.mark.parametrize("slices", [np.s_[:], np.s_[2:3]])
def test_a_4d_file_is_read_frame_by_frame(way, slices, tmp_path):
    times = [array[..., slices] for array in TIMES]
    path = SERIES[way](tmp_path, times)
    for frame, array in zip(read_frames(path), times, strict=True):
        assert_array_equal(frame.array, array.squeeze())
        assert frame.spacing == pytest.approx(SPACING[: frame.array.ndim])
        np.testing.assert_allclose(frame.affines[0], AFFINE[:3], atol=1e-5)
    with refused("3 time points"):
        read(path)


def test_a_tiff_is_read_frame_by_frame_unless_its_frames_are_said_to_be_slices(tmp_path):
    path = tiff(tmp_path / "a.tif", np.stack(TIMES), imagej=True, metadata={"axes": "TZYX"})
    assert_array_equal([frame.array for frame in read_frames(path, spacing_given=True)], TIMES)
    path = tiff(tmp_path / "a.tif", VOLUME, imagej=True, metadata={"axes": "TYX"})
    assert_array_equal([frame.array for frame in read_frames(path)], VOLUME)
    assert_array_equal(read(path, spacing_given=True).array, VOLUME)


CLASSES = [(label == VOLUME).astype("u1") for label in (0, 1, 2, 4)]


@pytest.mark.parametrize("way", SERIES)
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint8(255), np.float32(0.8)])
def test_channels_are_not_taken_for_frames(way, scale, tmp_path):
    rest = 0.05 if scale.dtype.kind == "f" else 0
    with refused("4 frames are one channel for each class"):
        read_frames(SERIES[way](tmp_path, [plane * scale + rest for plane in CLASSES]))


NOT_FRAMES = {
    "channels first": lambda d: nifti(d / "a.nii", np.stack(TIMES)),
    "channels of a picture": lambda d: nifti(d / "a.nii", VOLUME.T[None, 2:4]),
    "batch of pictures": lambda d: nifti(d / "a.nii", VOLUME[:, None]),
    "vectors": lambda d: nifti(d / "a.nii", np.stack(TIMES, -1)[..., None, :]),
    "nrrd vectors": lambda d: listed(d / "a.nrrd", TIMES[:2], "vector"),
    "one-hot vectors": lambda d: listed(d / "a.nrrd", CLASSES[:3], "vector"),
    "npy": lambda d: npy(d / "a.npy", np.stack(TIMES)),
}


@pytest.mark.parametrize("way", NOT_FRAMES)
def test_a_fourth_axis_that_is_not_time_is_refused(way, tmp_path):
    with refused("channel"):
        read_frames(NOT_FRAMES[way](tmp_path))


BARE = {
    "npy": lambda d, a: npy(d / "a.npy", a),
    "npz": lambda d, a: np.savez(d / "a.npz", a) or d / "a.npz",
    "tiff": lambda d, a: tiff(d / "a.tif", a, photometric="minisblack"),
    "nrrd": lambda d, a: nrrd.write(str(d / "a.nrrd"), a) or d / "a.nrrd",
}
TENSORS = {
    "batch": np.stack([PLANE, PLANE[::-1]])[:, None],
    "channels": np.stack([PLANE > 0, PLANE > 1]).astype("u1")[None],
    "one-hot": ONE_HOT,
    "one-hot batch of one": ONE_HOT[None],
    "softmax": ONE_HOT * np.float32(0.7) + np.float32(0.1),
}


@pytest.mark.parametrize("way", BARE)
@pytest.mark.parametrize("tensor", TENSORS)
def test_a_tensor_is_a_volume_only_if_three_steps_say_so(way, tensor, tmp_path):
    path = BARE[way](tmp_path, TENSORS[tensor])
    with refused("three steps with --spacing"):
        aligned(path, path)
    with refused("three steps with --spacing"):
        read(path)
    assert_array_equal(aligned(path, path, spacing_given=True)[1].array, TENSORS[tensor].squeeze())


@pytest.mark.parametrize("write", [nifti, itk])
@pytest.mark.parametrize("array", [ONE_HOT, np.moveaxis(ONE_HOT, 0, -1)])
def test_one_hot_planes_are_refused_whatever_their_header(write, array, tmp_path):
    with refused("one channel for each class"):
        read(write(tmp_path / "a.nii", array))


@pytest.mark.parametrize("way", BARE)
@pytest.mark.parametrize("slices", [2, 3, 4])
def test_an_ordinary_thin_volume_needs_no_option(way, slices, tmp_path):
    thin = VOLUME.T[4 - slices : 4].copy()
    thin[0, 0, 0] = 1
    for array in (thin, thin[None, None]):
        assert_array_equal(read(BARE[way](tmp_path, array)).array, thin)


def test_a_header_declares_a_volume_for_the_array_beside_it(tmp_path):
    pair = nifti(tmp_path / "a.nii", VOLUME), npy(tmp_path / "a.npy", VOLUME.T[None])
    assert_array_equal(aligned(*pair)[1].array, VOLUME)
    assert_array_equal(aligned(*pair[::-1])[1].array, VOLUME.T)
    apart = np.zeros((20, 17, 3), "u1")
    apart[2:6, 2:6, 0] = apart[9:15, 9:15, 2] = 255
    assert_array_equal(read(nifti(tmp_path / "a.nii", apart)).array, apart)


@pytest.mark.parametrize(
    ("array", "planes"), [(VOLUME.T[2:5] * 60, "separate"), (VOLUME[..., 2:5], "contig")]
)
def test_slices_that_tifffile_saved_as_rgb_are_not_taken_for_colours(array, planes, tmp_path):
    path = tiff(tmp_path / "a.tif", array, photometric="rgb", planarconfig=planes)
    with refused("colours or slices"):
        read(path)
    assert_array_equal(read(path, spacing_given=True).array, array)
