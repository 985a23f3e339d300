"""Code is called as it stands, whatever its signature."""

import subprocess
import sys
from pathlib import Path

import pytest

import maskgauge as mg
from maskgauge.harness.functions.rows import calls_of, function_adapter
from maskgauge.harness.snippet import snippet, spelled
from maskgauge.harness.workers.client import Worker
from tests.harness.audit import planted

FILE = Path(__file__).with_name("signatures.py")
IMAGES = "sitk_image(reference, spacing), sitk_image(prediction, spacing)"
BATCHES = "tensor(prediction[None, None]), tensor(reference[None, None])"
CALLS = [
    ("as_tuple", "hd95", "(prediction, reference)[2]"),
    ("as_tuple", "hd", "(prediction, reference)[1]"),
    ("as_list", "hd95", "(prediction, reference, spacing=spacing)[1]"),
    ("as_array", "hd95", "(prediction, reference)[2]"),
    ("as_dict", "hd95", "(prediction, reference, spacing=spacing)['mm']['95HD']"),
    ("as_dataclass", "hd95", "(reference, prediction, element_size=spacing).Hausdorff95"),
    ("as_named_tuple", "dice", "(reference, prediction).dsc"),
    ("filled_in", "hd95", "(reference, prediction)[1]"),
    ("of_smoothed_batches", "dice", "(reference[None], prediction[None])"),
    ("nameless", "hd95", "(reference, prediction)[1]"),
    ("per_class", "dice", "(prediction, reference, num_classes=2)[1]"),
    ("with_a_patient", "hd95", "(prediction, reference, patient='case', element_size=spacing)"),
    ("with_a_terse_spacing", "hd95", "(reference, prediction, s=spacing)"),
    ("with_options", "hd95", "(reference, prediction, voxel_size=spacing)"),
    ("with_one_step", "hd95", "(reference, prediction, pixel_size=isotropic(spacing))"),
    ("with_a_label", "hd95", "(prediction, reference, label=1, voxel_size=spacing)"),
    ("with_a_quantile", "hd90", "(reference, prediction, spacing=spacing, q=0.9)"),
    ("with_a_tolerance", "nsd@1.5", "(reference, prediction, spacing=spacing, tolerance_mm=1.5)"),
    ("recall", "sensitivity", "(prediction, reference)"),
    ("Pairwise.distance", "hd95", "(prediction, reference, pixdim=spacing).distance()"),
    ("Pairwise.dice", "dice", "(prediction, reference, pixdim=spacing).dice"),
    ("Scorer.score", "hd95", "().score(prediction, reference, spacing=spacing)"),
    ("Scorer.dice", "dice", ".dice(reference, prediction)"),
    ("Scorer", "hd95", "()(prediction, reference)"),
    ("Meter.compute", "hd95", "metric.update(prediction, reference); metric.compute()"),
    ("of_images", "hd95", f"({IMAGES})"),
    ("of_files", "hd95", "nifti_file(sitk_image(prediction, spacing), 'prediction'))"),
    ("of_batches", "hd95", f"({BATCHES})"),
    ("of_channels", "hd95", "tensor(one_hot(reference)[None]))"),
    ("of_image_batches", "dice", f"({BATCHES})"),
    ("of_a_list", "hd95", "(prediction[None], reference[None], spacing=spacing)"),
    ("decorated", "hd95", "(prediction, reference, spacing=spacing)"),
    ("of_logits", "dice", "(as_logits(tensor(prediction[None])), tensor(reference[None]))"),
    ("of_logits_if_told", "dice", "(tensor(prediction), tensor(reference))"),
    ("of_scores_and_indices", "dice", "tensor(reference[None]).long())"),
    ("of_probabilities", "dice", "(reference, one_hot(prediction))"),
    ("of_last_channels", "dice", "np.moveaxis(one_hot(prediction), 0, -1))"),
    ("of_pictures", "dice", "np.uint8(255) * (reference != 0))"),
]


@pytest.mark.parametrize(("name", "metric", "ending"), CALLS)
def test_sound_code_is_called_named_and_cleared(name, metric, ending):
    found = mg.audit(f"{FILE}:{name}", metric)
    assert found.calls[metric].endswith(ending)
    assert [each.nearest.formula for each in found.namings if each.fits] == [metric]
    assert found.faults == []
    assert metric in ("dice", "sensitivity") or mg.PRESETS["medpy"] in found.candidates
    in_voxels = "spacing" not in ending and metric.startswith("hd")
    assert in_voxels == ("voxels" in [each.kind for each in found.notes])


@pytest.mark.parametrize("name", ["of_files", "of_channels", "Meter.compute", "with_one_step"])
def test_a_recorded_call_and_its_snippet_give_the_value(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    pair = mg.MaskPair.of([[0, 1, 0, 0, 0], [0] * 5], [[0, 0, 0, 0, 1], [0] * 5])
    found = function_adapter(f"{FILE}:{name}", "hd95")
    row = function_adapter(f"{FILE}:{name}", call=calls_of(found))
    with Worker(row) as worker:
        assert worker.measure(pair, ["hd95"])["hd95"].value == 3
    code = snippet(row, mg.Metric.parse("hd95"), spelled(pair))
    assert "3." in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_step_for_each_axis_is_not_guessed_at():
    with pytest.raises(mg.InputError, match=r"sx=spacing\[0\], sy=spacing\[1\]"):
        mg.audit(f"{FILE}:with_steps", "hd95")


def test_the_metrics_are_read_from_the_names():
    assert list(mg.audit(f"{FILE}:as_tuple", ndim=2).calls) == ["hd", "hd95", "dice"]


def test_the_value_that_bears_the_name_is_judged_though_another_would_pass():
    def scores(a, b, spacing):
        hd95, other = planted.largest(a, b, spacing), planted.hd95(a, b, spacing)
        return other, hd95

    found = mg.audit(scores, "hd95", ndim=2)
    assert [each.kind for each in found.faults] == ["outside"]


def test_two_lengths_without_names_are_not_chosen_between():
    def scores(a, b):
        x, y = planted.largest(a, b, 1), planted.in_pixels(a, b)
        return x, y

    with pytest.raises(mg.InputError, match="no name says which is hd95"):
        mg.audit(scores, "hd95")
    assert not mg.audit(scores, "hd95", call="scores(reference, prediction)[1]", ndim=2).faults


def test_a_parameter_that_matters_is_not_guessed_and_a_call_gives_it(maskgauge):
    done = maskgauge("audit", f"{FILE}:with_a_switch", "--metric", "hd95")
    assert (done.returncode, "--call" in done.stderr) == (2, True)
    call = "both = True; with_a_switch(prediction, reference, both)"
    done = maskgauge("audit", FILE, "--metric", "hd95", "--call", call)
    assert done.returncode == 0, done.stderr
    assert f"called as: {call}" in done.stdout
    assert "it measures in voxels" in done.stdout


@pytest.mark.parametrize("call", ["f(", "f(reference)", "x = f(reference, prediction)"])
def test_a_bad_call_is_named(call):
    with pytest.raises(mg.InputError, match="the call"):
        mg.audit(str(FILE), "hd95", call=call)


def test_another_family_is_refused():
    with pytest.raises(mg.InputError, match="lesion-f1 is neither"):
        mg.audit(planted.hd95, "lesion-f1")
