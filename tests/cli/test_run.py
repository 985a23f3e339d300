"""``list``, ``run``, ``check`` and ``diff`` as a user types them."""

import json
import os
import subprocess
import sys

import pytest

import maskgauge as mg
from maskgauge.datasets.protocols import protocols
from tests.harness.libraries import environment, medpy, metadata

SMALL = ["--suite", "published", "--metrics", "hd,hd95", "--conventions", ""]


@pytest.fixture(scope="module")
def pythons(tmp_path_factory):
    """Environments without maskgauge, by the edit that their MedPy has."""
    folder = tmp_path_factory.mktemp("environments")
    return {
        edit: environment(folder / edit, medpy(edit) | metadata("medpy", version))
        for edit, version in {"none": "7.0", "border": "7.1"}.items()
    }


@pytest.fixture(scope="module")
def first(maskgauge, pythons, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    done = maskgauge("run", *SMALL, "--python", pythons["none"], cwd=folder)
    assert done.returncode == 0
    return folder / "runs" / "published-1", done


def test_run_measures_another_environment_and_says_how_to_get_what_it_lacks(first):
    folder, done = first
    run = mg.load_run(folder)
    assert {each.adapter for each in run.series} == {"scipy", "medpy", "reference"}
    assert "medpy 7.0" in done.stdout
    assert done.stdout.startswith("scipy and medpy measured the same 3 pairs of masks.")
    assert "Mean absolute deviation" in done.stdout
    assert "Left out monai: monai is not installed" in done.stderr
    assert "pip install monai torch" in done.stderr
    assert "Saved runs/published-1/run.jsonl" in done.stderr


def test_check_exits_0_without_drift_and_1_with_it(maskgauge, first, pythons, tmp_path):
    check = ["check", first[0], "--adapters", "medpy", "--python"]
    done = maskgauge(*check, pythons["none"])
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "No drift in 6 outcomes.")
    done = maskgauge(*check, pythons["border"], "--format", "md", "-o", tmp_path)
    assert done.returncode == 1
    assert done.stdout.startswith("### Drift: 4 of 6 outcomes changed.")
    assert "```python" in done.stdout
    assert mg.load_comparison(tmp_path).steps[0].new_library.version == "7.1"


def test_diff_with_a_library_on_one_side_only_is_never_no_drift(maskgauge, first, tmp_path):
    run = mg.load_run(first[0])
    mg.pin(tmp_path, [mg.Case.from_masks("P3", *_masks(run))], adapters="scipy", metrics="hd")
    done = maskgauge("diff", first[0], tmp_path, "--format", "json")
    assert done.returncode == 2
    assert list(json.loads(done.stdout)["not_compared"]) == ["medpy", "reference"]
    assert "could not compare medpy" in done.stderr
    assert maskgauge("diff", first[0], tmp_path, "--adapters", "scipy").returncode == 0


def test_without_drift_the_csv_of_changes_has_only_its_heading(maskgauge, first, tmp_path):
    mg.save_comparison(mg.diff(first[0], first[0]), tmp_path)
    done = maskgauge("table", tmp_path, "--format", "csv")
    assert done.stdout.split() == ["implementation,from,to,case,metric,verdict,old,new,cause"]


def _masks(run):
    pair = run.case("P3").pair
    return pair.reference, pair.prediction


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("run --suite quik -o new", "did you mean 'quick'?"),
        ("run --suite published --adapters monai --python PYTHON", "pip install monai torch"),
        ("run --suite published --python nowhere", "cannot run nowhere"),
        ("run --shapes organs", "--shapes and --spacing go together"),
        ("check .", "there is no saved run"),
        ("check RUN --python PYTHON --adapters skimage", "unknown adapter of this run"),
        ("diff RUN RUN --tolerance 2", "the tolerance is relative"),
    ],
)
def test_a_job_that_cannot_be_done_gets_one_line(maskgauge, first, pythons, tmp_path, words, told):
    paths = {"RUN": first[0], "PYTHON": pythons["none"]}
    done = maskgauge(*(paths.get(word, word) for word in words.split()), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("Measuring"))
    assert told in line
    assert not list(tmp_path.iterdir())


def test_a_run_that_cannot_be_saved_is_refused_before_it_starts(maskgauge, tmp_path):
    (tmp_path / "runs").symlink_to("unmounted")
    done = maskgauge("run", "--adapters", "never-looked-up", cwd=tmp_path)
    assert done.returncode == 2
    assert "runs is no writable folder" in done.stderr


def test_list_names_each_choice_and_imports_no_library():
    code = (
        "import sys; from maskgauge.cli.list import main; main(); "
        "assert not {'torch', 'skimage', 'medpy', 'numba'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    starts = {line.split()[0] for line in done.stdout.splitlines() if line}
    assert {"hd", "dice", "quick", "monai", "maskgauge", *mg.PRESETS} <= starts
    assert all(each.name in starts and each.commit[:12] in done.stdout for each in protocols())


# The series that must give each column of the published table. The corner grid's mean is weighted.
GIVEN_BY = {
    "filled": {"hd": ["skimage", "simpleitk"], "mhd": ["skimage"]},
    "face-border": {
        "hd": ["scipy", "monai", "medpy"],
        "mhd": ["monai", "medpy"],
        "hd95_linear": ["monai"],
        "hd95_inverse_cdf": ["maskgauge face-border inverse-cdf"],
    },
    "full-border": {
        **{column: ["maskgauge full-border"] for column in ("hd", "mhd", "hd95_linear")},
        "hd95_inverse_cdf": ["maskgauge full-border inverse-cdf"],
    },
    "corner-grid": {
        **{column: ["deepmind"] for column in ("hd", "mhd", "hd95_weighted")},
        "hd95_linear": ["maskgauge corner-grid"],
        "hd95_inverse_cdf": ["maskgauge corner-grid inverse-cdf"],
    },
    "truth-filled": {column: ["truth, filled"] for column in ("hd", "mhd")},
    "truth-boundary": {column: ["truth, boundary"] for column in ("hd", "mhd", "hd95_weighted")},
}


@pytest.mark.shared
def test_the_published_suite_prints_every_published_value(maskgauge, published_values, tmp_path):
    published = published_values
    done = maskgauge("run", "--suite", "published", "-o", tmp_path)
    assert done.returncode == 0
    rows = [
        [cell.strip() for cell in line.split("  ") if cell] for line in done.stdout.splitlines()
    ]
    heading = next(row for row in rows if row[:1] == ["case"])
    printed = {tuple(row[:2]): dict(zip(heading, row, strict=False)) for row in rows}
    for case, disc in published["discs"].items():
        for points, values in disc["values"].items():
            for column, value in values.items():
                for name in GIVEN_BY[points][column]:
                    assert printed[case, name][column.partition("_")[0]] == f"{value:.3f}"
    square, disc = (each.length for each in mg.load_run(tmp_path).contours)
    lengths = {"square_10x10": round(square, 6), "disc_radius_40": round(disc, 3)}
    assert lengths == published["corner_grid_length"]
    assert f"{square:.6f}" in done.stdout
    assert f"{disc:.6f}" in done.stdout


def test_a_closed_pipe_is_neither_drift_nor_a_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "maskgauge", "list", "metrics"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
