import nibabel
import numpy as np
import pytest
from PIL import Image

TEMPLATE = np.zeros((12, 14), bool)
TEMPLATE[2, 1:12] = TEMPLATE[2:10, 1] = True
EDGES = np.pad(TEMPLATE, [(7, 11), (21, 5)])


@pytest.fixture
def match(maskgauge, tmp_path):
    for name, mask in [("template", TEMPLATE), ("image", EDGES)]:
        Image.fromarray(mask).save(tmp_path / f"{name}.png")
    return lambda *arguments: maskgauge("match", *arguments, cwd=tmp_path)


def rows(done):
    assert done.returncode == 0, done.stderr
    return [line.split() for line in done.stdout.splitlines()[4:]]


def test_a_partly_hidden_template_is_found_saved_and_drawn(match, tmp_path):
    hidden = EDGES & (np.arange(40) < 30)
    Image.fromarray(hidden).convert("RGB").save(tmp_path / "hidden.png")
    outputs = ["-o", "ties.csv", "--scores", "map.npy", "--draw", "match.png"]
    done = match("template.png", "hidden.png", "--fraction", 0.8, *outputs)
    assert rows(done) == [["7", "21", "0.000"]]
    assert (tmp_path / "ties.csv").read_text() == "row,column,score\n7,21,0.0\n"
    assert np.argwhere(np.load(tmp_path / "map.npy") == 0).tolist() == [[7, 21]]
    pixels = np.asarray(Image.open(tmp_path / "match.png").convert("RGB"))
    assert (pixels == (0xD5, 0x5E, 0)).all(axis=2).sum() >= TEMPLATE.sum()


def test_a_grey_drawing_on_white_is_refused_until_it_is_explained(match, tmp_path):
    for name, mask in [("template", TEMPLATE), ("image", EDGES)]:
        Image.fromarray(np.where(mask, 20, 240).astype(np.uint8)).save(tmp_path / f"{name}.tif")
    arguments = ["template.tif", "image.tif"]
    for hint, option in [("--threshold", ["--threshold", 128]), ("dark", ["--edges", "dark"])]:
        done = match(*arguments)
        assert (done.returncode, hint in done.stderr) == (2, True)
        arguments += option
    assert rows(match(*arguments)) == [["7", "21", "0.000"]]


def test_volumes_are_scored_in_their_headers_unit(match, tmp_path):
    def save(name, voxels, shape, steps):
        volume = np.zeros(shape, np.uint8)
        volume[tuple(np.transpose(voxels))] = 1
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([*steps, 1])), tmp_path / name)

    ends = [(0, 0, 0), (0, 0, 2)]
    save("image.nii.gz", [(5, 6, 4)], (9, 9, 9), (1, 1, 2.5))
    save("template.nii", ends, (2, 2, 3), (1, 1, 2.5))
    done = match("template.nii", "image.nii.gz", "--draw", "match.svg")
    assert rows(done) == [["5", "6", "3", "2.500"]]
    assert done.stdout.splitlines()[2].split() == ["x", "y", "z", "score", "(mm)"]
    assert "<svg" in (tmp_path / "match.svg").read_text()

    for steps, message in [((-1, 1, 2.5), "reorient"), ((1, 1, 1), "--spacing")]:
        save("template.nii", ends, (2, 2, 3), steps)
        assert message in match("template.nii", "image.nii.gz").stderr
    assert rows(match("template.nii", "image.nii.gz", "--spacing", "1,1,4"))[0][3] == "4.000"


def test_many_ties_are_counted_and_all_saved(match, tmp_path):
    np.save(tmp_path / "dot.npy", [[1]])
    np.save(tmp_path / "line.npy", np.eye(50))
    done = match("dot.npy", "line.npy", "-o", "ties.csv")
    assert (len(rows(done)), "20 of 50 ties" in done.stderr) == (20, True)
    assert len((tmp_path / "ties.csv").read_text().splitlines()) == 51


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("template.png image.png --fraction 80", "(0, 1]"),
        ("template.png absent.png", "no such file"),
        ("absent.png template.png --draw image.png", "absent.png: no such file"),
        ("template.png image.png --spacing a,b", "must be numbers"),
        ("template.png image.png --draw match.gif", ".png or .pdf or .svg"),
        ("template.png image.png --draw ./image.png", "is an input"),
        ("template.png template.png --draw image.png", "so it is not replaced"),
    ],
)
def test_bad_input_is_one_line_and_loses_nothing(match, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = match(*arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
