"""results/ and the README say what the saved data says."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import maskgauge as mg
from maskgauge.datasets import thinness
from maskgauge.datasets.gaps import explain
from maskgauge.reference.measurement import Measurement
from study import accuracy, anatomy, organs, pages
from study.errors import load

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "results"


def test_every_page_and_table_is_rendered_from_the_saved_data():
    found = [pages.Page.of(RESULTS, name) for name in pages.STUDIES]
    rendered = pages.front(found)
    for page in found:
        assert not rendered.keys() & page.texts().keys(), "two tables share a label"
        assert all(table.signature for table in page.tables)
        rendered |= page.texts()
    files = [*RESULTS.glob("*.md"), *RESULTS.glob("*.bib"), *RESULTS.glob("tables/*")]
    saved = {f.relative_to(RESULTS).as_posix(): f.read_text(encoding="utf-8") for f in files}
    assert [name for name in rendered | saved if rendered.get(name) != saved.get(name)] == []
    drawn = {f"{label}.{kind}" for p in found for label in p.figures for kind in ("png", "pdf")}
    assert {file.name for file in RESULTS.glob("figures/*")} == drawn

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert pages.quoting(readme, RESULTS) == readme
    stale = readme.replace("| monai |", "| monai | 9")
    assert pages.quoting(stale, RESULTS) == readme != stale


def test_results_stay_below_ten_megabytes():
    assert sum(file.stat().st_size for file in RESULTS.rglob("*")) < 10_000_000


@pytest.mark.parametrize("name", ["monai", "medpy", "mikan", "segmetrics"])
def test_the_study_splits_a_gap_as_score_does(name):
    errors = load(RESULTS)
    index = np.abs(errors.of(name, "hd95") - errors.of("deepmind", "hd95")).argmax()
    case, hd95 = errors.cases[index], mg.Metric.parse("hd95")
    ends = {each: mg.PRESETS[each] for each in (name, "deepmind")}
    measurement = Measurement(case.pair)
    before, added = measurement.value(hd95, ends[name]), {}
    for step in explain(measurement, hd95, ends, case.pair.spacing).steps:
        added[step.field], before = (before - step.value) / case.voxel("hd95"), step.value
    expected = [added.get(field, 0) for field in ("weights", "percentile", "directions")]
    saved = [part[index] for part in accuracy.parts(RESULTS, name, "hd95")[1:]]
    assert any(expected)
    assert saved == pytest.approx(expected, rel=1e-4, abs=1e-8)


def test_score_quotes_the_errors_that_the_study_measured():
    table = anatomy.raster_errors(RESULTS / "data" / "anatomy")
    measured = dict(zip(table.names(), zip(*table.rows, strict=True), strict=True))
    for metric, quoted in thinness.ERRORS.items():
        assert quoted == pytest.approx(measured[metric], rel=0.05)


def test_the_study_of_anatomy_leaves_out_the_scan_that_was_tuned_on():
    saved = (RESULTS / "data" / "anatomy" / "errors.csv").read_text(encoding="utf-8")
    assert "Parotid" in saved
    assert organs.TUNING_SCAN not in saved


def test_on_independent_pairs_the_interval_is_students():
    errors = load(RESULTS)
    among = errors.trait("size-level") == 8
    values = errors.of("monai", "assd")
    low, high = stats.ttest_1samp(values[among], 0).confidence_interval(0.95)
    found = errors.mean(values, among)
    assert (found.value, found.margin) == pytest.approx(((low + high) / 2, (high - low) / 2))


@pytest.mark.documents
def test_every_table_compiles(pdflatex):
    files = sorted(RESULTS.glob("tables/*.tex"))
    text = pdflatex(
        r"\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs,graphicx}"
        r"\begin{document}"
        + "\n".join(file.read_text(encoding="utf-8") + r"\clearpage" for file in files)
        + r"\end{document}"
    )
    assert f"Table {len(files)}:" in text
