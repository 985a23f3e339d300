"""One's own functions are pinned, found again and compared as libraries are."""

import importlib.util
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.reporting.changes import comparison_text
from maskgauge.reporting.run_summary import run_text

CODE = """
import numpy as np
from scipy import ndimage


def border(mask):
    return mask & ~ndimage.binary_erosion(mask)


def hd95(truth, guess, spacing):
    a, b = border(truth), border(guess)
    to_a, to_b = (ndimage.distance_transform_edt(~each, sampling=spacing) for each in (a, b))
    return np.percentile(np.hstack([to_b[a], to_a[b]]), 95)


def dice(truth, guess):
    return 2 * (truth & guess).sum() / (truth.sum() + guess.sum())
"""
POOLED = "np.percentile(np.hstack([to_b[a], to_a[b]]), 95)"
LARGER = "max(np.percentile(to_b[a], 95), np.percentile(to_a[b], 95))"


def cases():
    rows, columns = np.indices((30, 30))
    for number in range(3):
        disc = np.hypot(rows - 14, columns - 14) < 11
        other = np.hypot(rows - 12 - number, columns - 11) < 4 + number
        yield mg.Case.from_masks(f"case-{number}", disc, other, (2, 0.5))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "project"
    folder.mkdir()
    (folder / "scores.py").write_text(CODE)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        mg.pin("baseline", cases(), adapters=["scores.py:hd95", "scores.py:dice"])
    return folder


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    """A copy, as from git: the original stays unedited, and must not be what is measured."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))
    return Path.cwd()


def test_a_baseline_holds_what_the_function_itself_returns(original):
    run, own = mg.load_run(original / "baseline"), {}
    exec(CODE, own)
    assert run.metrics == ("hd95", "dice")
    for case in cases():
        masks = case.pair.reference, case.pair.prediction
        assert run.series[0].outcome(case.name, "hd95").value == own["hd95"](*masks, (2, 0.5))
        assert run.series[1].outcome(case.name, "dice").value == own["dice"](*masks)
    assert str(original) not in (original / "baseline" / "run.jsonl").read_text()


def test_a_harmless_refactoring_passes_and_a_change_of_definition_is_named(project, monkeypatch):
    monkeypatch.chdir(project.parent)
    edit(project / "scores.py", "np.hstack", "np.concatenate")
    mg.assert_no_drift(project / "baseline")
    edit(project / "scores.py", POOLED.replace("hstack", "concatenate"), LARGER)
    comparison = mg.check(project / "baseline")
    assert [step.drifted for step in comparison.steps] == [True, False]
    assert "directions=pooled became directions=max" in comparison_text(comparison)


def test_a_function_that_moved_or_was_renamed_is_named_once(project):
    edit(project / "scores.py", "def hd95", "def surface_error")
    (project / "scores.py").rename("moved.py")
    with pytest.raises(mg.MaskgaugeError, match=r"scores\.py is gone: .* --adapters FILE"):
        mg.check("baseline")
    comparison = mg.check("baseline", adapters=["moved.py:surface_error", "moved.py:dice"])
    assert [(step.name, step.counts["unchanged"]) for step in comparison.steps] == [
        ("scores.py:hd95", 3),
        ("scores.py:dice", 3),
    ]


def test_a_new_signature_is_no_drift_and_is_mentioned(project):
    edit(project / "scores.py", "guess, spacing)", "guess, *, voxel_size)")
    edit(project / "scores.py", "sampling=spacing", "sampling=voxel_size")
    comparison = mg.check("baseline")
    assert not comparison.drifted
    assert "voxel_size=" in comparison.steps[0].new


def test_two_files_that_could_be_meant_are_not_chosen_between(original, project):
    edit(project / "scores.py", POOLED, LARGER)
    with pytest.raises(mg.MaskgaugeError, match="differ: name the file"):
        mg.check(original / "baseline")
    assert mg.check(original / "baseline", adapters="scores.py:hd95").drifted


def test_a_function_of_a_module_is_found_again_in_its_file(project, monkeypatch):
    spec = importlib.util.spec_from_file_location("scores", project / "scores.py")
    monkeypatch.setitem(sys.modules, "scores", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    monkeypatch.syspath_prepend(project)
    mg.pin("own", cases(), adapters=[module.hd95, "scipy"], metrics=["hd95", "hd"])
    mg.assert_no_drift("own")
    edit(project / "scores.py", POOLED, LARGER)
    assert mg.check("own").drifted


def test_a_function_in_no_file_is_pinned_with_no_metric_and_checked_when_passed(tmp_path):
    def made(smoothing):
        def my_function(a, b):
            return (2 * (a & b).sum() + smoothing) / (a.sum() + b.sum() + smoothing)

        return my_function

    mg.pin(tmp_path, cases(), adapters=[made(0)])
    mg.assert_no_drift(tmp_path, adapters=made(0))
    assert mg.check(tmp_path, adapters=made(1)).drifted
    with pytest.raises(mg.MaskgaugeError, match="pass the function itself"):
        mg.check(tmp_path)


def test_two_functions_of_one_name_are_both_pinned(tmp_path):
    both = [
        lambda a, b: (a & b).sum() / (a | b).sum(),
        lambda a, b: 1 - (a ^ b).sum() / (a | b).sum(),
    ]
    assert len(mg.pin(tmp_path, cases(), adapters=both, metrics="iou").series) == 2
    mg.assert_no_drift(tmp_path, adapters=both)


def test_a_run_holds_a_function_to_the_truth_and_to_no_convention(project):
    run = mg.run_suite("published", adapters=["scores.py:hd95", "medpy"], conventions=[])
    own, medpy = (list(run.readings(series, "hd95")) for series in run.series[:2])
    assert run.series[0].metrics == ("hd95",)
    assert [each.deviation for each in own] == pytest.approx([each.deviation for each in medpy])
    assert all(each.reference is None for each in own)
    assert "departs" not in run_text(run)
