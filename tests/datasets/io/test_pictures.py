"""PNG and TIFF as users save them."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import maskgauge as mg
from maskgauge.datasets.io.reading import read
from tests.datasets.files import SPACING, expected, npy, pictures, scored, volumes
from tests.datasets.io.writers import pillow, tiff

REFERENCE, PREDICTION = pictures()
OPAQUE = np.full_like(REFERENCE, 255)
RAMP = np.repeat(np.arange(256), 3)
VOC = [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0, 128, 128, 128]


def raw(path, content):
    path.write_bytes(content)
    return path


SAME = {
    "0/1": lambda d, a: pillow(d / "p.png", a // 255),
    "1-bit": lambda d, a: pillow(d / "p.png", a > 0),
    "16-bit": lambda d, a: pillow(d / "p.png", a.astype("u2") * 257),
    "16-bit 0/1": lambda d, a: pillow(d / "p.png", (a // 255).astype("u2")),
    "rgb": lambda d, a: pillow(d / "P.PNG", a, "RGB"),
    "rgba": lambda d, a: pillow(d / "p.png", a, "RGBA"),
    "grey and alpha": lambda d, a: pillow(d / "p.png", a, "LA"),
    "clear background": lambda d, a: pillow(d / "p.png", np.dstack([a] * 4)),
    "alpha alone": lambda d, a: pillow(d / "p.png", np.dstack([OPAQUE] * 3 + [a])),
    "grey palette": lambda d, a: pillow(d / "p.png", a, "P"),
    "web palette": lambda d, a: pillow(d / "p.png", np.dstack([a] * 3), "P"),
    "white first": lambda d, a: pillow(d / "p.png", 1 - a // 255, palette=[255] * 3 + [0] * 3),
    "inverting table": lambda d, a: pillow(d / "p.png", a, palette=RAMP[::-1]),
    "colour palette": lambda d, a: pillow(d / "p.png", a // 255, palette=VOC),
    "dots per inch": lambda d, a: pillow(d / "p.png", a, dpi=(300, 300)),
    "tiff": lambda d, a: pillow(d / "p.TIFF", a, dpi=(72, 72)),
    "lzw": lambda d, a: pillow(d / "p.tif", a, compression="tiff_lzw"),
    "1-bit tiff": lambda d, a: pillow(d / "p.tif", a > 0, compression="group4"),
    "bool tiff": lambda d, a: tiff(d / "p.tif", a > 0),
    "rgb tiff": lambda d, a: pillow(d / "p.tif", a, "RGB"),
    "planar tiff": lambda d, a: tiff(
        d / "p.tif", np.stack([a] * 3), photometric="rgb", planarconfig="separate"
    ),
    "palette tiff": lambda d, a: pillow(d / "p.tif", a // 255, palette=VOC),
    "print resolution": lambda d, a: tiff(
        d / "p.tif", a, resolution=(28.35, 28.35), resolutionunit=3
    ),
    "npy": lambda d, a: npy(d / "p.npy", (a > 0)[None, ..., None]),
}


@pytest.mark.parametrize("way", SAME)
def test_a_picture_saved_another_way_scores_the_same(way, tmp_path):
    clean = pytest.approx(expected(REFERENCE, PREDICTION, None), rel=1e-12)
    assert scored(pillow(tmp_path / "r.png", REFERENCE), SAME[way](tmp_path, PREDICTION)) == clean
    assert scored(SAME[way](tmp_path, REFERENCE), pillow(tmp_path / "r.png", PREDICTION)) == clean


def huge_png(path):
    data = bytearray(pillow(path, PREDICTION).read_bytes())
    data[16:24] = struct.pack(">II", 60_000, 60_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return raw(path, data)


REFUSED = {
    "black on clear": (
        lambda d, a: pillow(d / "p.png", np.dstack([a * 0] * 3 + [a])),
        "transparency",
    ),
    "16-bit rgb": (
        lambda d, a: raw(
            d / "p.png", imagecodecs.png_encode(np.dstack([a // 255] * 3).astype("u2"))
        ),
        "16-bit channels",
    ),
    "smoothed edge": (
        lambda d, a: pillow(d / "p.png", np.asarray(Image.fromarray(a).rotate(20, Image.BICUBIC))),
        "--threshold",
    ),
    "cut": (lambda d, a: raw(d / "p.png", pillow(d / "p.png", a).read_bytes()[:-30]), "truncated"),
    "huge": (lambda d, a: huge_png(d / "p.png"), "the limit is"),
    "channels": (lambda d, a: tiff(d / "p.tif", np.stack([a, a]), imagej=True), "2 channels"),
    "three slices": (
        lambda d, a: tiff(
            d / "p.tif", np.stack([a, a, 0 * a]), photometric="rgb", planarconfig="separate"
        ),
        "minisblack",
    ),
    "one-hot": (lambda d, a: npy(d / "p.npy", np.stack([a == 0, a > 0])[None]), "each class"),
    "softmax": (lambda d, a: npy(d / "p.npy", np.dstack([a / 300, 1 - a / 300])), "each class"),
    "percent": (
        lambda d, a: npy(
            d / "p.npy", np.rint(gaussian_filter(np.kron(a, np.ones((20, 20))), 12) / 2.55)
        ),
        "--threshold",
    ),
    "rgb npy": (lambda d, a: npy(d / "p.npy", np.dstack([a] * 3)), "RGB or a volume"),
}


@pytest.mark.parametrize("way", REFUSED)
def test_an_unclear_picture_is_refused(way, tmp_path):
    write, cause = REFUSED[way]
    path = write(tmp_path, PREDICTION)
    for spacing in (None, 0.5):  # One step does not say that an axis holds slices.
        with pytest.raises(mg.InputError, match=rf"p\.\w+: .*{cause}"):
            mg.score(path, path, spacing=spacing)


def classes(*greys):
    return [np.array([0, *greys], "u1")[np.minimum(volume.max(axis=2), 2)] for volume in volumes()]


@pytest.mark.parametrize(("greys", "option"), [((127, 255), "127=128"), ((1, 2), "128=1,255=2")])
def test_two_encodings_of_a_class_are_refused_with_the_map_that_joins_them(greys, option, tmp_path):
    paths = (
        pillow(tmp_path / "r.png", classes(128, 255)[0]),
        pillow(tmp_path / "p.png", classes(*greys)[1]),
    )
    with pytest.raises(mg.InputError, match=f"two encodings.* --map {option}$"):
        mg.score(*paths)
    assert list(scored(*paths, map=option).values()) == list(
        expected(*classes(1, 2), None).values()
    )


def test_palettes_in_another_order_are_not_mixed_up(tmp_path):
    reference = pillow(tmp_path / "r.png", classes(1, 2)[0], palette=VOC)
    prediction = pillow(tmp_path / "p.png", classes(2, 1)[1], palette=VOC[:3] + VOC[6:9] + VOC[3:6])
    with pytest.raises(mg.InputError, match="--map-prediction 1=2,2=1"):
        mg.score(reference, prediction)


def test_hundreds_of_small_instances_are_no_intensity_image(tmp_path):
    nuclei = np.kron(np.arange(400).reshape(20, 20), [[1, 1, 0], [1, 1, 0], [0, 0, 0]]).astype("u2")
    paths = pillow(tmp_path / "r.png", nuclei), pillow(tmp_path / "p.png", nuclei)
    assert len(mg.score(*paths, metrics="dice", conventions="monai").table().rows) == 399


X, Y, Z = SPACING
STACKS = {
    "imagej": {
        "imagej": True,
        "resolution": (1 / X, 1 / Y),
        "metadata": {"axes": "ZYX", "spacing": Z, "unit": "micron"},
    },
    "imagej, escaped": {
        "imagej": True,
        "resolution": (1 / X, 1 / Y),
        "metadata": {"axes": "ZYX", "spacing": Z * 1e3, "unit": "\\u00B5m", "zunit": "nm"},
    },
    "ome": {
        "ome": True,
        "metadata": {"axes": "ZYX", "PhysicalSizeX": X, "PhysicalSizeY": Y, "PhysicalSizeZ": Z},
    },
}


@pytest.mark.parametrize("way", STACKS)
def test_a_stack_has_its_spacing_in_microns(way, tmp_path):
    paths = [
        tiff(tmp_path / f"{i}.tif", volume.T, **STACKS[way]) for i, volume in enumerate(volumes())
    ]
    assert scored(*paths) == pytest.approx(expected(*volumes(), SPACING), rel=1e-6)
    assert read(paths[0]).unit == "um"


def test_slices_that_were_appended_are_one_volume_in_pixels(tmp_path):
    for name, volume in zip("rp", volumes(), strict=True):
        for plane in volume:
            tiff(tmp_path / f"{name}.tif", plane, append=True)
    paths = tmp_path / "r.tif", tmp_path / "p.tif"
    assert scored(*paths) == pytest.approx(expected(*volumes(), None), rel=1e-12)
    assert read(paths[0]).unit == "px"
    assert scored(*paths, spacing=SPACING) == pytest.approx(
        expected(*volumes(), SPACING), rel=1e-12
    )


def test_a_metric_resolution_is_a_spacing(tmp_path):
    reference = tiff(tmp_path / "r.tif", REFERENCE, resolution=(20, 5), resolutionunit="CENTIMETER")
    found = scored(reference, pillow(tmp_path / "p.png", PREDICTION))
    assert found == pytest.approx(expected(REFERENCE, PREDICTION, (2, 0.5)), rel=1e-12)
