import csv
import hashlib
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.reporting.scores.libraries import library_faults
from tests.datasets.files import SPACING, expected, itk, nifti, npy, volumes

REFERENCE, PREDICTION = volumes()


def rows_in(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_one_bad_file_costs_its_own_rows_and_the_exit_code(tmp_path, maskgauge):
    for case in ("=1+1", "<b>x", "cut"):
        nifti(tmp_path / "ref" / f"{case}.nii", REFERENCE)
    good = nifti(tmp_path / "m" / "=1+1.nii", PREDICTION)
    (tmp_path / "m" / "cut.nii").write_bytes(good.read_bytes()[:999])
    done = maskgauge("score", "ref", "m", "-o", "s.csv", "--metrics", "hd95,dice", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].startswith("maskgauge: m/cut.nii: it is truncated")
    assert "\n- 1 of 3 pairs could not be scored" in done.stdout

    rows = rows_in(tmp_path / "s.csv")
    assert len(rows) == 3 * 3 * 3 * 2
    assert {(row["case"], row["status"]) for row in rows} == {
        ("'=1+1", "ok"),
        ("<b>x", "miss"),
        ("cut", "error"),
    }
    truth = expected(REFERENCE, PREDICTION, SPACING)
    for row in (row for row in rows if row["status"] == "ok"):
        assert float(row["value"]) == pytest.approx(
            truth[row["label"], row["convention"], row["metric"]], rel=1e-6
        )
    report = (tmp_path / "s.maskgauge.md").read_text(encoding="utf-8")
    assert hashlib.sha256(good.read_bytes()).hexdigest() in report
    assert "Under the convention 'deepmind'" in report
    assert "<b>" not in report + mg.load_scores(tmp_path / "s.csv")._repr_html_()


def test_an_ascii_locale_prints_names_with_accents(tmp_path, maskgauge):
    paths = npy(tmp_path / "r.npy", REFERENCE), npy(tmp_path / "Zoë.npy", PREDICTION)
    done = maskgauge("score", *paths, "--details", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "Zoë" in done.stdout) == (0, True)


def test_the_options_reach_the_scoring(tmp_path, maskgauge):
    paths = npy(tmp_path / "r.npy", REFERENCE), npy(tmp_path / "p.npy", PREDICTION * 3)
    options = "--labels whole=1,2,4 --labels 2 --map 3=1,6=2 --map-prediction 12=4"
    options += " --spacing 0.7,1.1,2.5 --unit um"
    done = maskgauge(
        "score", *paths, *options.split(), "--metrics", "hd", "--conventions", "medpy", "--details"
    )
    assert done.returncode == 0
    hd = mg.measure(REFERENCE > 0, PREDICTION > 0, "hd", convention="medpy", spacing=SPACING)["hd"]
    assert f"whole hd (um) {hd:.3f}" in " ".join(done.stdout.split())
    assert "label 12 was read as 4" in " ".join(done.stdout.split())


@pytest.mark.parametrize("name", ["r.npy", "notes.csv"])
def test_an_input_or_an_unrelated_file_is_never_replaced(name, tmp_path):
    paths = npy(tmp_path / "r.npy", REFERENCE), npy(tmp_path / "p.npy", PREDICTION)
    (tmp_path / "notes.csv").write_text("patient,age\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(mg.InputError, match=name):
        mg.score(*paths, output=tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_one_pair_imports_no_library_that_it_does_not_need(tmp_path):
    paths = itk(tmp_path / "r.nrrd", REFERENCE), itk(tmp_path / "p.nrrd", PREDICTION)
    script = "import sys, maskgauge as mg; repr(mg.score(*sys.argv[1:])); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, *paths], capture_output=True, text=True
    ).stdout.split()
    assert "nrrd" in loaded
    heavy = {
        "SimpleITK",
        "nibabel",
        "PIL",
        "tifffile",
        "pandas",
        "matplotlib",
        "dask",
        "scipy.stats",
        "maskgauge.harness.workers.client",
    }
    assert not heavy & {*loaded}


def test_adapters_put_the_real_libraries_beside_the_reference(tmp_path):
    paths = nifti(tmp_path / "r.nii", REFERENCE), nifti(tmp_path / "p.nii", PREDICTION % 4)
    result = mg.score(
        *paths, adapters="deepmind", metrics=["hd95", "assd"], output=tmp_path / "s.csv"
    )
    rows = {
        (row["label"], row["metric"]): row
        for row in rows_in(tmp_path / "s.csv")
        if row["convention"] == "deepmind"
    }
    assert float(rows["1", "hd95"]["library_value"]) == pytest.approx(
        float(rows["1", "hd95"]["value"]), rel=1e-9
    )
    assert rows["1", "assd"]["library_note"].startswith("unsupported")
    assert "2 were compared and are equal" in " ".join(result.findings)
    assert "library=surface-distance" in mg.load_scores(tmp_path / "s.csv").table().signature[-1]

    pair = result.scores.pairs[0]
    wrong = pair.labels["1"].replace(libraries={"deepmind": {"hd95": 99.0}})
    (fault,) = library_faults(replace(result.scores, pairs=[pair.replace(labels={"1": wrong})]))
    assert "hd95 of label 1: 99.0 against" in fault


def test_a_union_for_another_numbering_is_pointed_out(tmp_path):
    file = npy(tmp_path / "a.npy", np.repeat([[1, 2, 3]], 2, axis=0))
    right, wrong = (
        mg.score(file, file, labels={"whole": [1, 2, n]}, metrics="dice").findings for n in (3, 4)
    )
    assert wrong[0].startswith("--labels names 4, which no file holds, and leaves out 3.")
    assert wrong[1:] == right


def test_a_saved_scoring_is_filtered_by_metric_whatever_its_unit(tmp_path, maskgauge):
    files = nifti(tmp_path / "r.nii", REFERENCE), nifti(tmp_path / "p.nii", PREDICTION)
    mg.score(*files, output=tmp_path / "s.csv")
    options = ["--table", "means", "--metrics", "hd95", "--format", "csv"]
    done = maskgauge("table", tmp_path / "s.csv", *options)
    assert {row["metric"] for row in csv.DictReader(done.stdout.splitlines())} == {"hd95 (mm)"}
