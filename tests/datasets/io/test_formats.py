"""Further formats, units and segments, and what is said of a file that cannot be read."""

import nibabel
import nrrd
import numpy as np
import pytest
import scipy.io
import SimpleITK
from numpy.testing import assert_array_equal

from maskgauge.datasets.io.reading import digest, is_sidecar, read
from tests.datasets.files import AFFINE, SPACING, itk, nifti, volumes
from tests.datasets.io.writers import aligned, listed, refused, tiff

VOLUME = volumes()[0]


def saved(path, kind, turn=((0, 1), (1, 1), (2, 1))):
    image = nibabel.Nifti1Image(VOLUME.astype("i2"), AFFINE).as_reoriented(np.array(turn))
    kind(np.asarray(image.dataobj), image.affine).to_filename(path)
    return path


TURN = (2, -1), (0, 1), (1, -1)
FORMATS = {
    "mgz": lambda d: saved(d / "a.mgz", nibabel.MGHImage, TURN),
    "mgh": lambda d: saved(d / "a.mgh", nibabel.MGHImage),
    "nifti pair": lambda d: saved(d / "a.hdr", nibabel.Nifti1Pair, TURN),
    "named by its img": lambda d: saved(d / "a.img", nibabel.Nifti1Pair, TURN),
    "gzipped pair": lambda d: saved(d / "a.hdr.gz", nibabel.Nifti1Pair),
    "nifti-2 pair": lambda d: saved(d / "a.hdr", nibabel.Nifti2Pair),
    "itk pair": lambda d: itk(d / "a.hdr", VOLUME, compress=False),
    "analyze": lambda d: saved(d / "a.hdr", nibabel.AnalyzeImage),
    "spm": lambda d: saved(d / "a.hdr", nibabel.Spm2AnalyzeImage, TURN),
    "npz": lambda d: np.savez_compressed(d / "a.npz", mask=VOLUME.T) or d / "a.npz",
}


@pytest.mark.parametrize("way", FORMATS)
def test_a_format_gives_the_voxels_and_spacing_of_the_nifti(way, tmp_path):
    path = FORMATS[way](tmp_path)
    assert_array_equal(aligned(nifti(tmp_path / "r.nii", VOLUME), path)[1].array, VOLUME)
    if way != "npz":
        assert sorted(read(path).spacing) == pytest.approx(SPACING)
        assert read(path).unit == "mm"


@pytest.mark.parametrize("way", ["mgz", "mgh", "named by its img", "npz"])
def test_a_cut_file_is_refused(way, tmp_path):
    path = FORMATS[way](tmp_path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with refused("truncated"):
        read(path)


def test_a_pairs_digest_covers_every_part(tmp_path):
    path = FORMATS["spm"](tmp_path)
    digests = {digest(path)}
    for part in (path.with_suffix(".img"), path.with_suffix(".mat")):
        assert is_sidecar(part)
        part.write_bytes(part.read_bytes() + b"\0")
        digests.add(digest(path))
    assert len(digests) == 3
    path.with_suffix(".img").unlink()
    with refused(r"\.img of the same name, is missing"):
        read(path)


def test_several_arrays_are_not_chosen_from(tmp_path):
    np.savez(tmp_path / "a.npz", image=VOLUME, mask=VOLUME)
    with refused(r"2 arrays \(image, mask\)"):
        read(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("a.mat", "numpy.save"),
        ("a.H5", "numpy.save"),
        ("a.dcm", "segimage2itkimage.*plastimatch"),
        ("a.nii.bz2", "Unpack"),
        ("a.raw", "no header"),
        ("a.img", "no header"),
    ],
)
def test_an_unreadable_file_is_named_with_a_remedy(name, remedy, tmp_path):
    scipy.io.savemat(tmp_path / name, {"mask": VOLUME}, appendmat=False)
    for use in (read, digest):
        with refused(f"{name}: .*{remedy}"):
            use(tmp_path / name)


def in_unit(path, unit, encoding="utf-8", fields=""):
    header = (
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 20 17 9\nspace: RAS\nencoding: raw\n"
        f'space directions: (1,0,0) (0,1,0) (0,0,2)\nspace units: "{unit}" "{unit}" "{unit}"\n'
    )
    path.write_bytes(f"{header}{fields}\n".encode(encoding) + VOLUME.tobytes("F"))
    return path


UNITS = {
    "µm": "um",
    "μm": "um",
    "\N{ANGSTROM SIGN}": "angstrom",
    "Å": "angstrom",
    "Angstroms": "angstrom",
    "pixel": "px",
    "voxels": "px",
}


@pytest.mark.parametrize("unit", UNITS)
def test_a_unit_is_read_as_people_spell_it(unit, tmp_path):
    escaped = "".join(letter if letter < "~" else f"\\u{ord(letter):04X}" for letter in unit)
    imagej = {"axes": "ZYX", "unit": escaped.replace("03BC", "00B5")}
    ome = {"axes": "ZYX"}
    for axis in "XYZ":
        ome |= {f"PhysicalSize{axis}": 2, f"PhysicalSize{axis}Unit": unit}
    for path in (
        in_unit(tmp_path / "a.nrrd", unit),
        tiff(tmp_path / "a.tif", VOLUME, imagej=True, metadata=imagej),
        tiff(tmp_path / "a.ome.tif", VOLUME, metadata=ome),
    ):
        assert read(path).unit == UNITS[unit]


def test_an_unknown_unit_needs_a_spacing(tmp_path):
    assert read(in_unit(tmp_path / "a.nrrd", "µm", "latin-1")).unit == "um"
    with refused("'furlong', is unknown: give each step with --spacing"):
        read(in_unit(tmp_path / "a.nrrd", "furlong"))
    assert read(tmp_path / "a.nrrd", spacing_given=True).unit == "px"


@pytest.mark.parametrize(("unit", "dots"), [("inch", 300), ("inch", 137), ("cm", 118.11)])
def test_imagejs_print_resolution_is_no_spacing(unit, dots, tmp_path):
    options = {"imagej": True, "resolution": (dots, dots), "metadata": {"unit": unit}}
    image = read(tiff(tmp_path / "a.tif", VOLUME[0], **options))
    assert (image.spacing, image.unit) == ((1, 1), "px")


def test_segments_keep_their_names_in_any_script(tmp_path):
    fields = (
        "Segment0_Name:=肝\nSegment0_LabelValue:=2\nSegment1_Name:=Ödem\nSegment1_LabelValue:=1\n"
    )
    assert read(in_unit(tmp_path / "a.seg.nrrd", "mm", fields=fields)).names == {2: "肝", 1: "Ödem"}


def layered(path, segments, *, old=False):
    """Save each name's (layer, value, mask)."""
    layers, fields = np.zeros((1 + max(it[0] for it in segments.values()), *VOLUME.shape), "u1"), {}
    for index, (name, (layer, value, mask)) in enumerate(segments.items()):
        layers[layer][mask] = value
        fields[f"Segment{index}_Name"] = name
        if not old:
            fields |= {f"Segment{index}_Layer": layer, f"Segment{index}_LabelValue": value}
    return listed(path, layers, **fields)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("old", [False, True])
def test_overlapping_segments_each_keep_all_their_voxels(seed, old, tmp_path):
    random = np.random.default_rng(seed).random((12, *VOLUME.shape))
    segments = {f"s{k}": (k, 1, random[k] < 0.1 * seed) for k in range(12)}
    if not old:
        segments["shares a layer"] = 0, 2, random[0] > 0.9
    image = read(layered(tmp_path / "a.seg.nrrd", segments, old=old))
    assert image.names == dict(enumerate(segments, 1))
    assert bool(image.segments) == bool(seed)
    for number, name in image.names.items():
        values = image.segments.get(number, number)
        assert_array_equal(np.isin(image.array, values), segments[name][2])


def test_layers_that_do_not_overlap_are_a_label_map(tmp_path):
    segments = {f"s{value}": (k % 2, value, value == VOLUME) for k, value in enumerate((4, 1, 2))}
    image = read(layered(tmp_path / "a.seg.nrrd", segments))
    assert_array_equal(image.array, VOLUME)
    assert (image.names, image.segments) == ({4: "s4", 1: "s1", 2: "s2"}, {})
    with refused("a value that no segment has"):
        read(listed(tmp_path / "a.seg.nrrd", [VOLUME, VOLUME], Segment0_Name="liver"))


@pytest.mark.parametrize("ending", ["nrrd", "mha"])
def test_itks_rgb_is_read_as_colours(ending, tmp_path):
    pixels = np.zeros((*VOLUME.shape, 3), "u1")
    pixels[VOLUME == 1], pixels[VOLUME == 2] = (255, 0, 0), (0, 128, 64)
    image = SimpleITK.GetImageFromArray(pixels.transpose(2, 1, 0, 3), isVector=True)
    SimpleITK.WriteImage(image, tmp_path / f"a.{ending}")
    codes = np.array([0, 0xFF0000, 0x008040, 0, 0])[VOLUME]
    assert_array_equal(read(tmp_path / f"a.{ending}").array, codes)


def test_a_nrrd_in_pixels_takes_the_other_files_spacing(tmp_path):
    nrrd.write(str(tmp_path / "a.nrrd"), VOLUME, {"spacings": [1] * 3, "units": ["pixel"] * 3})
    grid, _ = aligned(tmp_path / "a.nrrd", nifti(tmp_path / "a.nii", VOLUME))
    assert (grid.spacing, grid.unit) == (pytest.approx(SPACING), "mm")
