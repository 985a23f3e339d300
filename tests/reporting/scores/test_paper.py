"""What people read of a scoring: the terminal's opening, the paper's table and the report."""

import base64
import csv
import os
import re
import shutil
import subprocess
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt

import maskgauge as mg
from benchmarks.tables import write_dataset
from maskgauge.datasets.analysis import AVERAGES, RANKINGS, SUMMARIES
from maskgauge.datasets.thinness import ERRORS
from tests.datasets.files import npy
from tests.datasets.statistics.scorings import rows_of, scoring

VERSION_1 = Path(__file__).parents[2] / "datasets" / "data" / "format-1.csv"


def scored(folder, methods, cases, labels, **options):
    reference, *others = (folder / name for name in write_dataset(folder, methods, cases, labels))
    return mg.score(reference, others, **options)


def paper(result):
    return next(table for table in result.tables() if table.label == "paper")


def figures(page):
    found = re.findall(
        r'alt="(.*?)" src="data:image/svg\+xml;base64,(.*?)"', page.read_text("utf-8")
    )
    return {name: ElementTree.fromstring(base64.b64decode(data)) for name, data in found}


@pytest.fixture
def flawed(tmp_path):
    """Three organs in two cases. The first is missed once, and the last is once invented."""
    for case in "ab":
        reference = np.zeros((30, 60), np.uint8)
        reference[5:15, 5:15], reference[5:15, 25:35], reference[20:25, 45:50] = 1, 2, 3
        prediction = np.roll(reference, 2, 1)
        if case == "b":
            prediction[prediction == 1] = reference[reference == 3] = 0
        npy(tmp_path / "ref" / f"{case}.npy", reference)
        npy(tmp_path / "m" / f"{case}.npy", prediction)
    labels = {"liver": 1, "<spleen>": 2, "tumour": 3}
    return mg.score(tmp_path / "ref", tmp_path / "m", labels=labels, metrics=["dice", "hd"])


def test_the_terminal_opens_with_each_labels_scores_and_a_miss_hides_none(flawed):
    table, sentences = flawed.analysed(convention="medpy").text().rsplit("\n\n", 1)
    rows = [line.split() for line in table.splitlines()]
    assert rows[2] == ["label", "convention", "dice", "hd", "(px)", "missed", "false", "positive"]
    assert ["liver", "medpy", "0.400", "2.000†1", "1", "0"] in rows
    assert ["tumour", "medpy", "0.300", "2.000†1", "0", "1"] in rows
    assert "1 miss: label liver in case b (not in the prediction)." in sentences
    assert "1 false positive: label tumour in case b (not in the reference)." in sentences
    assert [row["status"] for row in rows_of(flawed, "misses")] == ["miss", "false-positive"]
    assert {(row["misses"], row["false positives"]) for row in rows_of(flawed, "means")} == {(1, 1)}


def test_the_summary_is_five_sentences_that_tell_what_was_paired(tmp_path):
    reference, *methods = (tmp_path / name for name in write_dataset(tmp_path, 5, 12, 30))
    for file in list(methods[0].iterdir()):
        file.rename(file.with_name(f"{file.stem}_seg.npy"))
    result = mg.score(reference, methods)
    assert len(result.findings) > 6
    assert len(result.summary) == len(re.findall(r"\.( |$)", " ".join(result.summary))) == 5
    assert "case-0_seg.npy" in result.summary[-1]
    assert "It comes from" in " ".join(result.text(details=True).split())
    assert "It comes from" not in " ".join(str(result).split())


def test_a_thin_label_is_named_with_the_rasters_error_beside_the_methods_gap(tmp_path):
    reference = np.zeros((20, 30, 30), np.uint8)
    reference[2:12, 2:12, 2:12], reference[15, 15:17, 2:28] = 1, 2
    for name, shift in {"ref": 0, "near": 1, "far": 3}.items():
        npy(tmp_path / f"{name}.npy", np.roll(reference, shift, 0))
    files = [tmp_path / f"{name}.npy" for name in ("ref", "far", "near")]
    result = mg.score(files[0], files[1:], spacing=1, unit="mm")
    error = ERRORS["hd95"][1]
    assert (
        "Label 2 is too thin for the grid (under 2 voxels across): the raster alone moves hd95 by "
        f"about {error} mm, less than the 2 mm between near and far."
    ) in result.summary
    assert "thin" not in str(mg.score(files[0], files[1:], labels=1))


def test_the_best_is_bold_and_marked_in_every_format():
    hd = np.arange(1, 13)[None, :, None] * np.array([[[1, 2]], [[2, 1]]]) + [[[0, 0]], [[0, 0.5]]]
    table = paper(scoring(hd=hd))
    assert table.names() == ["metric", "method", "1", "2", "all labels"]
    assert re.fullmatch(r"6.50 ± 3.61 \(\d\.\d\d, \d\.\d\d\)\*", table.rows[0][2])
    for page in (table.to_html(), MarkdownIt().enable("table").render(mg.to_markdown(table))):
        bold = re.findall(r"<strong>(\d.*?)</strong>", page)
        assert bold == ["6.50 ± 3.61", "9.75 ± 5.41", "7.00 ± 3.61"]
    assert mg.to_latex(table).count(r"\textbf") == 3
    median = paper(scoring(hd=hd, summary="median")).rows[0][2]
    assert median == "6.50 [3.75, 9.25] (3.00, 10.00)*"


def test_the_commands_options_reach_the_tables(tmp_path, maskgauge):
    result = scored(tmp_path, 2, 6, 2, output=tmp_path / "s.csv")
    options = "--table intervals --format csv --metrics HD95 --summary median --convention deepmind"
    done = maskgauge("table", tmp_path / "s.csv", *options.split())
    row = next(csv.DictReader(done.stdout.splitlines()))
    frame = result.to_frame().query("method == 'model-1' and label == '1' and metric == 'hd95'")
    assert float(row["median"]) == pytest.approx(
        frame.query("convention == 'deepmind'").value.median()
    )
    done = maskgauge("table", tmp_path / "s.csv", "--table", "paper", "--metrics", "dice")
    assert ("dice" in done.stdout, "hd95" in done.stdout) == (True, False)
    done = maskgauge("report", tmp_path / "s.csv", "-o", tmp_path / "r.html", "--weights", "iou=1")
    assert (done.returncode, "cannot rank by 'iou'" in done.stderr) == (2, True)


def test_a_scoring_of_version_1_gives_the_papers_table_and_a_report(tmp_path, maskgauge):
    done = maskgauge("table", VERSION_1, "--table", "paper")
    assert (done.returncode, "file failed)" in done.stdout, "◄" in done.stdout) == (0, True, False)
    mg.save_report(mg.load_scores(VERSION_1), tmp_path / "r.html")
    assert "cannot be drawn" in (tmp_path / "r.html").read_text("utf-8")


def test_the_report_leads_with_the_paper_and_draws_the_worst_cases(flawed, tmp_path):
    mg.save_report(flawed, page := tmp_path / "r.html")
    text, drawn = page.read_text("utf-8"), figures(page)
    assert text.index('id="paper"') < text.index("Conclusions") < text.index("<figure>")
    assert text.count("convention=monai") == 1
    assert list(drawn)[:3] == ["dice", "hd (px), under monai", "Label tumour in case a: dice 0.6"]
    assert "<spleen>" in drawn["dice"].itertext()
    worst = drawn["Label tumour in case a: dice 0.6"]
    assert "2 px apart" in worst.itertext()
    outlines = [one.get("d") for one in worst.findall(".//{*}path") if one.get("fill") == "none"]
    lefts = [min(map(float, re.findall(r"([\d.]+),", outline))) for outline in outlines]
    one, other = (float(point.get("cx")) for point in worst.findall(".//{*}circle"))
    assert lefts[1] - lefts[0] == pytest.approx(abs(one - other), abs=0.2) == 2 * 180 / 7

    npy(tmp_path / "m" / "a.npy", np.zeros((30, 60), np.uint8))
    mg.save_report(flawed, page)
    assert not any("case a" in name for name in figures(page))
    assert "some cannot be drawn" in page.read_text("utf-8")


@pytest.mark.parametrize("seed", range(12))
def test_any_small_scoring_is_told_in_every_way(seed, tmp_path):
    """Empty masks, missing files and metrics of every family, under a random analysis."""
    random = np.random.default_rng(seed)
    methods, cases, labels = (random.choice(one) for one in ([1, 2, 3], [1, 2, 11], [1, 3]))
    shape = [(12, 30), (6, 8, 30)][seed % 2]
    for method, case in np.ndindex(methods + 1, cases):
        mask = np.zeros(shape, np.uint8)
        for label in range(labels):
            start = 10 * label + random.integers(1, 4)
            mask[..., 2:5, start : start + 5] = (label + 1) * (random.random() < 0.7 or not case)
        if not (method and case and random.random() < 0.1):
            npy(tmp_path / f"m{method}" / f"{case}.npy", mask)
    folders = [tmp_path / f"m{method}" for method in range(methods + 1)]
    metrics = ["dice", "ppv", "ve", "hd95", "reference-volume", "lesion-f1", "count-difference"]
    result = mg.score(
        folders[0],
        folders[1:],
        metrics=metrics[: None if len(shape) == 3 else 4],
        empty=["inf", "exclude", "brats"][seed % 3],
        spacing=1,
        unit="mm",
    )
    options = {"average": AVERAGES, "ranking": RANKINGS, "summary": SUMMARIES}
    with warnings.catch_warnings(action="error"):
        own = result.analysed(
            **{name: str(random.choice([*known])) for name, known in options.items()},
            tie_break="dice/1",
        )
        assert "nan" not in str(own).lower()
        assert "reference-volume" not in {ranking.metric for ranking in own.rankings}
        assert own.text(details=True).startswith(str(own).split("\n\n- ")[0])
        for label, make in own.makers().items():
            assert len(make().rows) == len(list(make().rows)), label
        assert r"\end{tabular}" in mg.to_latex(paper(own))
        mg.save_report(own, tmp_path / "r.html")
    assert "dice" in figures(tmp_path / "r.html")


@pytest.mark.documents
@pytest.mark.parametrize(("methods", "labels"), [(3, 3), (2, 40), (8, 40), (1, 40)])
def test_the_papers_table_compiles_with_every_number(methods, labels, tmp_path, pdflatex):
    table = paper(scored(tmp_path, methods, 10, labels, metrics=["dice", "hd95"]))
    text = "".join(pdflatex(mg.to_latex(table)).split())
    assert "??" not in text
    for cell in (cell for row in table.rows for cell in row[table.keys :]):
        assert all("".join(part.split()) in text for part in (cell.figures, cell.interval))


@pytest.mark.documents
def test_a_click_sorts_each_metrics_rows_in_chromium(tmp_path):
    hd = np.array([9, np.inf, 10, 2.5])[:, None, None]
    mg.save_report(scoring(hd=hd, dice=1 / (1 + hd)), page := tmp_path / "r.html")
    click = '<script>document.querySelectorAll("#paper th")[2].click()</script></body>'
    text = re.sub(r"<meta http-equiv.*", "", page.read_text("utf-8")).replace("</body>", click)
    page.write_text(text, "utf-8")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"),
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    command = [shutil.which("chromium"), *flags, page.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert re.findall(r">m(\d)</td>", dom)[:8] == [*"3021", *"1203"]
