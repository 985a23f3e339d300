"""Palettes, transparency, colour codes, JPEG and TIFF's tags."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from scipy import ndimage

import maskgauge as mg
from maskgauge.datasets.io.reading import read
from tests.datasets.io.writers import pillow, refused, tiff

LABELS = np.zeros((64, 80), np.uint8)
LABELS[4:34, 10:40], LABELS[50:60, 45:70] = 1, 2
MASK = LABELS == 1
WHITE = MASK * np.uint8(255)
PALETTE = np.uint8([[0, 0, 0], [255, 0, 0], [255, 255, 255]])
CODES = np.array([0, 0xFF0000, 0xFFFFFF])


@pytest.mark.parametrize("ending", ["png", "bmp", "tif"])
@pytest.mark.parametrize("used", [(1,), (2,), (1, 2), ()])
def test_an_index_means_the_same_whichever_others_a_file_uses(used, ending, tmp_path):
    labels = LABELS * np.isin(LABELS, used)
    image = read(pillow(tmp_path / f"a.{ending}", labels, palette=PALETTE.ravel()))
    assert_array_equal(image.array, labels)
    assert image.names == {index: f"#{CODES[index]:06x}" for index in used}


def test_a_palette_with_a_class_at_0_and_a_black_void_keeps_its_indices(tmp_path):
    palette, labels = np.zeros((256, 3), int), np.uint8([0, 1, 255])[LABELS]
    palette[:2] = (128, 64, 128), (244, 35, 232)
    image = read(pillow(tmp_path / "a.png", labels, palette=palette.ravel()))
    assert_array_equal(image.array, labels)
    assert image.names[0] == "#804080"


def test_indices_stand_when_a_palette_is_short_or_has_black_among_its_classes(tmp_path):
    void = np.uint8([0, 1, 255])[LABELS]
    assert_array_equal(read(pillow(tmp_path / "a.png", void, palette=range(21 * 3))).array, void)
    on_white = [255, 255, 255, 0, 0, 0, 255, 0, 0]
    assert_array_equal(read(pillow(tmp_path / "a.png", WHITE // 255, palette=on_white)).array, MASK)


BINARY = {
    **{
        f"{mode} {ending}": lambda d, mode=mode, ending=ending: pillow(
            d / f"a.{ending}", WHITE, mode
        )
        for mode in ("1", "L", "P", "RGB")
        for ending in ("bmp", "gif")
    },
    "8-bit bmp of two colours": lambda d: pillow(
        d / "a.bmp", WHITE // 255, palette=[0] * 3 + [255] * 3
    ),
    "png named jpg": lambda d: pillow(d / "a.jpg", WHITE, format="PNG"),
    "clear palette": lambda d: pillow(
        d / "a.png", WHITE // 255, palette=[255] * 6, transparency=bytes([0, 255])
    ),
    "clear palette, turned round": lambda d: pillow(
        d / "a.png", 1 - WHITE // 255, palette=[255] * 6, transparency=1
    ),
    "black on a clear colour": lambda d: pillow(
        d / "a.png", WHITE // 255, palette=[255, 0, 255, 0, 0, 0], transparency=0
    ),
    "clear gif": lambda d: pillow(
        d / "a.gif", WHITE // 255, palette=[90] * 3 + [255] * 3, transparency=0
    ),
    "no palette": lambda d: (
        Image.frombytes("P", (80, 64), MASK.tobytes()).save(d / "a.tif") or d / "a.tif"
    ),
    "white is zero": lambda d: pillow(d / "a.tif", MASK, compression="group4", tiffinfo={262: 0}),
    "white is zero in 8 bits": lambda d: tiff(d / "a.tif", ~WHITE, photometric="miniswhite"),
    "bool by tifffile": lambda d: tiff(d / "a.tif", MASK, metadata=None),
    "inverting table": lambda d: tiff(
        d / "a.tif", WHITE, photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None
    ),
}


@pytest.mark.parametrize("way", BINARY)
def test_a_binary_mask_is_read_as_it_shows(way, tmp_path):
    image = read(BINARY[way](tmp_path))
    assert_array_equal(image.array != 0, MASK)
    assert image.array.max() in (1, 255)
    assert not image.coloured


RGB = PALETTE[LABELS]
COLOURED = {
    **{
        ending: lambda d, ending=ending: pillow(d / f"a.{ending}", RGB)
        for ending in ("png", "bmp", "gif", "tif")
    },
    "tifffile": lambda d: tiff(d / "a.tif", RGB),
    "opaque": lambda d: pillow(d / "a.png", RGB, "RGBA"),
    "overlay": lambda d: pillow(
        d / "a.png",
        np.dstack([RGB | (LABELS == 0)[..., None] * np.uint8(9), (LABELS > 0) * 128]).astype("u1"),
    ),
    "web palette": lambda d: pillow(d / "a.png", RGB, "P"),
    "black last": lambda d: pillow(d / "a.png", 2 - LABELS, palette=PALETTE[::-1].ravel()),
}


@pytest.mark.parametrize("way", COLOURED)
def test_colours_are_read_as_their_codes(way, tmp_path):
    image = read(COLOURED[way](tmp_path))
    assert image.coloured
    assert_array_equal(image.array, CODES[LABELS])


def test_a_gif_that_was_renumbered_does_not_match_another_class(tmp_path):
    palette = [0, 0, 0, 255, 0, 0, 0, 255, 0]
    pair = [pillow(tmp_path / f"{n}.gif", WHITE // 255 * n, palette=palette) for n in (1, 2)]
    assert [np.asarray(Image.open(path)).max() for path in pair] == [1, 1]
    rows = mg.score(*pair, metrics="dice", labels="#00ff00,#ff0000").table().rows
    assert {row[2]: row[5] for row in rows} == {"#00ff00": 0, "#ff0000": 0}
    with refused("two encodings"):
        mg.score(*pair)


UNCLEAR = {
    "channels": (lambda d: pillow(d / "a.png", np.eye(3, dtype="u1")[LABELS]), "3 channels"),
    "black beside clear": (
        lambda d: pillow(d / "a.png", LABELS, palette=PALETTE.ravel(), transparency=2),
        "transparency",
    ),
    "clear white": (lambda d: pillow(d / "a.png", ~WHITE, transparency=255), "transparency"),
    "one grey twice": (
        lambda d: pillow(d / "a.png", LABELS, palette=[0] * 3 + [255] * 6),
        "does not tell its indices apart",
    ),
    "cmyk": (lambda d: pillow(d / "a.tif", WHITE, "CMYK"), "neither grey"),
    "white is zero in floats": (
        lambda d: tiff(d / "a.tif", MASK.astype("f4"), photometric="miniswhite"),
        "0 is white",
    ),
    "animation": (
        lambda d: pillow(
            d / "a.gif", WHITE, save_all=True, append_images=[Image.fromarray(~WHITE)]
        ),
        "animation",
    ),
}


@pytest.mark.parametrize("way", UNCLEAR)
def test_an_unclear_picture_is_refused(way, tmp_path):
    write, cause = UNCLEAR[way]
    with refused(rf"a\.\w+: .*{cause}"):
        read(write(tmp_path))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("ending", ["tif", "png", "jpg"])
def test_a_picture_is_turned_as_pillow_shows_it(ending, orientation, tmp_path):
    picture = Image.fromarray(WHITE)
    picture.getexif()[274] = orientation
    if ending == "tif":
        path = tiff(tmp_path / "a.tif", WHITE, extratags=[(274, "H", 1, orientation, True)])
    else:
        path = pillow(tmp_path / f"a.{ending}", WHITE, exif=picture.getexif())
    assert_array_equal(read(path).array, ImageOps.exif_transpose(picture))


def test_a_turned_tiff_keeps_each_step_with_its_axis(tmp_path):
    tags = {"resolution": (20, 5), "resolutionunit": tifffile.RESUNIT.CENTIMETER}
    assert read(tiff(tmp_path / "a.tif", WHITE, **tags)).spacing == (0.2, 0.05)
    turned = tiff(tmp_path / "a.tif", WHITE, extratags=[(274, "H", 1, 6, True)], **tags)
    assert read(turned).spacing == (0.05, 0.2)


FIELD = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(203, 301)), 6)
SHAPES = {"blobs": FIELD > 0, "lines": abs(FIELD) < 0.003, "empty": FIELD > 9, "full": FIELD < 9}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_binary_jpeg_is_read_exactly_or_not_at_all(shape, mode, tmp_path):
    mask = SHAPES[shape] * np.uint8(255)
    for quality in (100, 95, 85, 75, 60):
        assert_array_equal(
            read(pillow(tmp_path / "a.jpg", mask, mode, quality=quality)).array, mask
        )
    for quality in (30, 20, 10, 5):
        path = pillow(tmp_path / "a.jpg", mask, mode, quality=quality)
        if np.array_equal(np.asarray(Image.open(path).convert("L")) > 127, mask > 0):
            continue
        with refused("compressed so hard"):
            read(path)


NOT_BINARY = {
    "0 and 1": WHITE // 255,
    "three classes": np.uint8([0, 255, 128])[LABELS],
    "a faint class": np.uint8([0, 255, 30])[LABELS],
    "a thin grey line": np.maximum(WHITE, (np.arange(80) == 60) * np.uint8(85)),
    "soft": ndimage.gaussian_filter(WHITE, 1),
    "colours": RGB,
}


@pytest.mark.parametrize("way", NOT_BINARY)
@pytest.mark.parametrize("quality", [75, 95])
def test_any_other_jpeg_is_refused(way, quality, tmp_path):
    with refused("a.jpg: it is a JPEG with more than black and white"):
        read(pillow(tmp_path / "a.jpg", NOT_BINARY[way], quality=quality))
