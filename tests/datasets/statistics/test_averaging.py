import json
import subprocess
import sys

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.statistics.averaging import method_means
from tests.datasets.files import npy
from tests.datasets.statistics.scorings import rows_of, scoring

NAN = np.nan


@pytest.mark.parametrize(
    ("average", "mean"), [("labels", 6), ("cases", 13 / 3), ("values", 4.5), ("pooled", 6)]
)
def test_each_average(average, mean):
    result = scoring(hd=[[[1, 9], [2, NAN], [6, NAN]]], average=average)
    (means,) = method_means(result.scores, "hd").values()
    assert (means.overall, means.by_label) == (pytest.approx(mean), {"1": 3, "2": 9})
    assert rows_of(result, "means")[0]["monai"] == pytest.approx(mean)
    assert rows_of(result, "intervals")[-1]["mean"] == pytest.approx(mean)


def test_pooled_counts_score_the_cases_as_one_image(tmp_path):
    masks = (
        np.random.default_rng(0).random((2, 12, 10, 30)) < np.linspace(0, 0.3, 12)[:, None, None]
    )
    masks = masks * np.repeat([1, 2], 15)
    for side, own in zip(("ref", "m"), masks, strict=True):
        for case, mask in enumerate(own):
            npy(tmp_path / side / f"{case}.npy", np.pad(mask, 1))
    metrics = ["dice", "specificity", "ve"]
    result = mg.score(tmp_path / "ref", tmp_path / "m", metrics=metrics, average="pooled")
    joined = np.pad(masks, ((0, 0), (0, 0), (1, 1), (1, 1))).reshape(2, -1, 32)
    rows = rows_of(result, "intervals")
    for row in (row for row in rows if row["label"] != "all labels"):
        expected = mg.measure(*(joined == int(row["label"])), metrics)[row["metric"]]
        assert row["95% from"] < row["mean"] == pytest.approx(expected)
        assert row["sd"] is None
    assert rows[2]["mean"] == pytest.approx((rows[0]["mean"] + rows[1]["mean"]) / 2)


def test_a_winner_that_depends_on_the_average_is_said_to():
    hd = [[[1, 9], [1, NAN], [1, NAN]], [[3, 5], [3, NAN], [3, NAN]]]
    assert scoring(hd=hd).findings[0] == (
        "The winner on hd changes with the average: m1 under labels first; "
        "m0 under cases first and all values."
    )
    assert scoring(hd=hd).analysed(average="values").rankings[0].winners == ("m0",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"average": "label"}, "did you mean 'labels'"),
        ({"weights": "hd=0"}, "one positive weight"),
        ({"weights": "dice=1"}, "the metrics are hd"),
        ({"tie_break": "hd/3"}, "unknown label '3'"),
        ({"convention": "medpy"}, "choose from monai"),
    ],
)
def test_a_choice_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(mg.InputError, match=message):
        scoring(hd=np.ones((2, 2, 2))).analysed(**options)


def test_weights_are_read_as_text_or_a_mapping():
    assert Analysis.of(weights="dice=2, hd95") == Analysis.of(weights={"dice": 2, "hd95": 1})


_NNUNET = """
import sys
from nnunetv2.evaluation.evaluate_predictions import compute_metrics_on_folder
from nnunetv2.imageio.simpleitk_reader_writer import SimpleITKIO
from nnunetv2.utilities.label_handling.label_handling import LabelManager
import json

described = json.load(open("dataset.json"))
labels = LabelManager(described["labels"], described.get("regions_class_order"))
scored = labels.foreground_regions if labels.has_regions else labels.foreground_labels
for method in sys.argv[1:]:
    compute_metrics_on_folder("mav", method, f"{method}.json", SimpleITKIO(), ".nii.gz", scored,
                              labels.ignore_label, 1)
"""


@pytest.mark.installs
@pytest.mark.shared
def test_the_means_are_those_of_the_real_nnunet(shared, tmp_path):
    site = tmp_path / "site"
    packages = ["nnunetv2==2.6.2", "batchgenerators", "acvl-utils", "blosc2", "ndindex"]
    packages += ["dynamic-network-architectures==0.3.1", "einops", "numexpr", "msgpack"]
    install = [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable]
    subprocess.run([*install, "--no-deps", "--target", site, *packages], check=True)
    for file in (shared / "brats_algos").glob("*/*.nii.gz"):
        folder = tmp_path / file.name.removesuffix(".nii.gz")
        folder.mkdir(exist_ok=True)
        (folder / f"{file.parent.name}.nii.gz").write_bytes(file.read_bytes())
    regions = {"whole": [1, 2, 4], "core": [1, 4], "enhancing": 4}
    described = {"labels": {"background": 0, **regions}, "regions_class_order": [2, 1, 4]}
    (tmp_path / "dataset.json").write_text(json.dumps(described))
    methods = ["isen-20", "yixinmpl-20", "sanet0-20", "hnfnetv1-20", "scan-20"]
    script = f"import sys; sys.path.append({str(site)!r})\n{_NNUNET}"
    subprocess.run([sys.executable, "-c", script, *methods], cwd=tmp_path, check=True)

    folders, labels = [tmp_path / name for name in methods], str(tmp_path / "dataset.json")
    result = mg.score(tmp_path / "mav", folders, labels=labels, metrics=["dice", "iou"])
    for key, name in (("dice", "Dice"), ("iou", "IoU")):
        for method, means in method_means(result.scores, key).items():
            real = json.loads((tmp_path / f"{method}.json").read_text())
            assert means.overall == pytest.approx(real["foreground_mean"][name], abs=1e-12)
            by_label = [own[name] for own in real["mean"].values()]
            assert sorted(means.by_label.values()) == pytest.approx(sorted(by_label), abs=1e-12)
    assert result.rankings[0].winners == ("isen-20",)
    assert result.analysed(average="values").rankings[0].winners == ("yixinmpl-20",)
