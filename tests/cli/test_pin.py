"""``pin`` and then ``check``, on folders of masks and a script of one's own."""

import numpy as np
import pytest

import maskgauge as mg
from tests.datasets.files import nifti
from tests.harness.runs.test_choosing import CODE, LARGER, POOLED, edit

PIN = ["pin", "labels", "model", "--adapters", "scores.py:hd95,scores.py:dice,medpy"]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "scores.py").write_text(CODE)
    for case in range(2):
        reference, prediction = np.zeros((2, 20, 20, 12), "u1")
        reference[2:16, 2:16, 1:6], reference[3:9, 3:9, 7:11] = 1, 2
        prediction[5 : 9 + case, 4:9, 2:4], prediction[3:9, 4:12, 7:11] = 1, 2
        for folder, array in [("labels", reference), ("model", prediction)]:
            nifti(tmp_path / folder / f"{case}.nii.gz", array, np.diag([0.5, 1, 3, 1]))
    return tmp_path


def test_one_command_says_whether_a_refactoring_changed_the_numbers(maskgauge, project):
    done = maskgauge(*PIN, "--metrics", "hd95,dice", cwd=project)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Pinned the values of 4 pairs of masks.")
    run = mg.load_run(project / "baseline")
    scored = mg.score(project / "labels", project / "model", metrics="hd95", conventions="medpy")
    pinned = [run.series[0].outcome(case.name, "hd95").value for case in run.cases]
    assert sorted(pinned) == pytest.approx(sorted(scored.to_frame()["value"]))
    assert f"{np.mean(pinned):.4f}" in done.stdout

    assert maskgauge("check", "baseline", cwd=project).returncode == 0
    edit(project / "scores.py", POOLED, LARGER)
    done = maskgauge("check", project / "baseline")
    assert done.returncode == 1
    assert "directions=pooled became directions=max" in done.stdout


def test_files_are_read_with_scores_options(maskgauge, project):
    options = ["--labels", "whole=1,2", "--spacing", "2", "-o", "whole"]
    assert maskgauge(*PIN[:4], "medpy", *options, cwd=project).returncode == 0
    cases = mg.load_run(project / "whole").cases
    assert [(case.name, case.packed.spacing) for case in cases] == [
        (f"{case}/whole", (2, 2, 2)) for case in range(2)
    ]


def test_an_edited_baseline_is_not_replaced(maskgauge, project):
    words = [*PIN[:4], "medpy"]
    for _ in range(2):
        assert maskgauge(*words, cwd=project).returncode == 0
    edit(project / "baseline" / "run.jsonl", '"user"', '"mine"')
    done = maskgauge(*words, cwd=project)
    assert (done.returncode, done.stdout) == (2, "")
    assert '"mine"' in (project / "baseline" / "run.jsonl").read_text()


BY_DTYPE = """\
def dice(a, b):
    return 2 * (a * b).sum() / (a + b).sum()

def iou(a, b):
    return (a * b).sum() / ((a * b).sum() + abs(a - b).sum())

def dsc(a, b):
    return 2 * (a + b == 2).sum() / (a.sum() + b.sum())
"""


def test_a_function_gets_a_dtype_that_its_script_could_pass(maskgauge, project):
    (project / "own.py").write_text(BY_DTYPE)
    assert maskgauge(*PIN[:4], "own.py:dice", cwd=project).returncode == 0
    run = mg.load_run(project / "baseline")
    pinned = [run.series[0].outcome(case.name, "dice").value for case in run.cases]
    right = mg.score(project / "labels", project / "model", metrics="dice", conventions="medpy")
    assert sorted(pinned) == pytest.approx(sorted(right.to_frame()["value"]))
    assert maskgauge("check", "baseline", cwd=project).returncode == 0


def test_a_value_that_depends_on_the_dtype_needs_it_said(maskgauge, project):
    (project / "own.py").write_text(BY_DTYPE)
    done = maskgauge(*PIN[:4], "own.py:iou", cwd=project)
    assert (done.returncode, "--dtype uint8" in done.stderr) == (2, True)
    assert maskgauge(*PIN[:4], "own.py:iou", "--dtype", "float64", cwd=project).returncode == 0
    assert mg.load_run(project / "baseline").cases[0].pair.reference.dtype == "float64"


@pytest.mark.parametrize(("dtype", "value"), [("bool", 0), ("uint8", 0.5)])
def test_python_pins_what_the_function_gives_for_the_masks_as_passed(tmp_path, dtype, value):
    (tmp_path / "own.py").write_text(BY_DTYPE)
    case = mg.Case.from_masks("a", *np.array([[[1, 1, 0]], [[0, 1, 1]]], dtype))
    run = mg.pin(tmp_path / "baseline", [case], adapters=f"{tmp_path}/own.py:dsc")
    assert run.series[0].outcome("a", "dice").value == value


POOLED_BORDERS = """\
import numpy as np
from scipy import ndimage as ndi

def hd95(*masks):
    a, b = ((m > 0) ^ ndi.binary_erosion(m) for m in masks)
    far = [ndi.distance_transform_edt(~x, (0.5, 1, 3))[y] for x, y in [(a, b), (b, a)]]
    return np.percentile(np.concatenate(far), 95)
"""


def test_a_cause_that_the_masks_cannot_tell_is_not_stated(tmp_path):
    masks = np.zeros((2, 20, 20, 12), bool)
    masks[0, 2:16, 2:16, 1:6] = masks[1, 5:19, 4:9, 2:9] = True
    (file := tmp_path / "own.py").write_text(POOLED_BORDERS)
    case = mg.Case.from_masks("a", *masks, (0.5, 1, 3))
    mg.pin(tmp_path / "baseline", [case], adapters=f"{file}:hd95")
    edit(file, " ^ ndi.binary_erosion(m)", "")
    with pytest.raises(AssertionError, match="value changed") as report:
        mg.assert_no_drift(tmp_path / "baseline")
    assert "directions=" not in str(report.value)  # both versions pool them
