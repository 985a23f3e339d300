"""Users' names stay text in every format, and the documents open in the real programs."""

import csv
import io
import math
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image

import maskgauge as mg
from maskgauge.core.table import Column
from maskgauge.reporting.formats import to_terminal
from maskgauge.reporting.latex import latex_text

NAMES = ["=1+1", "<b>x</b>", "a_b&50%"]
HARDER = [r"\input{x} $y$ #1 ~^", "[red]a|b* `c`", "Müller--Łódź", "肝 a\nb"]


def table(names, rows=1):
    return mg.Table(
        label="names",
        title=f"Of {names[1]}",
        columns=[Column(name=names[2]), Column(name="hd", unit="mm", digits=2), Column(name="±")],
        rows=[[name, -1.5 * 10**index, math.inf] for index, name in enumerate(names)] * rows,
        notes=names,
        signature=["library=medpy version=0.5.2", "convention=monai points=face-border"],
    )


class Html(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_markdown_and_html_show_names_as_typed():
    names = NAMES + HARDER[:3]
    markdown = MarkdownIt().enable("table").render(mg.to_markdown(table(names)))
    for page in map(Html, (markdown, table(names).to_html())):
        assert not page.tags & {"b", "em", "code"}
        assert all(page.texts.count(name) >= 2 for name in names)


def test_csv_keeps_every_digit_and_starts_no_formula():
    heading, *rows = csv.reader(io.StringIO(mg.to_csv(table(NAMES))))
    assert heading == ["a_b&50%", "hd", "hd ±"]
    assert [row[0] for row in rows] == ["'=1+1", *NAMES[1:]]
    assert [float(row[1]) for row in rows] == [-1.5, -15, -150]


def test_the_terminal_gets_no_markup_and_no_control_codes():
    text = to_terminal(table([*NAMES, "[red]a", "\x1b[2J"]))
    assert all(name in text for name in [*NAMES, "[red]a", r"\x1b[2J"])
    assert "\x1b" not in text


def test_a_frame_holds_the_unrounded_values():
    assert table(NAMES).to_frame()["hd"].tolist() == [-1.5, -15, -150]


@pytest.mark.parametrize(
    ("text", "escaped"),
    [("a_b&50%", r"a\_b\&50\%"), ("e\u0301--", r"\'{e}-{}-"), ("肝", "{[}U+809D{]}")],
)
def test_latex_escapes(text, escaped):
    assert latex_text(text) == escaped


def test_bibtex_has_the_libraries_that_were_run_or_followed():
    entries = dict(re.findall(r"@\w+\{(.+?),(.*?)\n\}", mg.to_bibtex(table(NAMES)), re.DOTALL))
    assert list(entries) == ["maskgauge", "medpy", "monai"]
    assert "version 0.5.2" in entries["medpy"]
    assert "2211.02701" in entries["monai"]
    assert "version" not in entries["monai"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory, maskgauge):
    """A run, a comparison with drift and a scored dataset, all with awkward names."""
    folder = tmp_path_factory.mktemp("saved")
    masks = np.zeros((3, 20, 20), np.uint8)
    masks[0, 3:12, 3:12] = masks[1, 5:15, 4:12] = masks[2, 2:9, 3:17] = 255
    cases = [mg.Case.from_masks(name, *masks[:2]) for name in NAMES + HARDER]
    shapes = mg.run_suite("published", adapters="skimage", conventions=["medpy"])
    mg.save_run(shapes, folder / "published")
    pinned = mg.pin(folder / "run", cases, adapters="skimage")
    for name in NAMES:
        pinned.series[0].outcomes[name]["hd"] = shapes.series[0].outcome("P1", "hd")
    mg.save_comparison(mg.check(pinned), folder / "comparison")
    methods = ["truth", "<b>x<", "a_b&50%"]
    for method, mask in zip(methods, masks, strict=True):
        (folder / method).mkdir()
        for case in ("=1+1", "$肝$"):
            Image.fromarray(mask).save(folder / method / f"{case}.png")
    assert maskgauge("score", *methods, "-o", "scores.csv", cwd=folder).returncode == 0
    return folder


KINDS = ["published", "run", "comparison", "scores.csv"]


@pytest.fixture(scope="module", params=KINDS)
def report(request, saved, maskgauge):
    page = saved / f"{request.param}.html"
    done = maskgauge("report", saved / request.param, "-o", page)
    assert (done.returncode, done.stderr) == (0, f"Saved {page}\n")
    return page


def test_a_report_is_self_contained_and_shows_names_as_typed(report):
    page = Html(report.read_text(encoding="utf-8"))
    assert "table" in page.tags
    assert "b" not in page.tags
    assert report.read_text(encoding="utf-8").count("<script") == 1
    assert all(address.startswith("data:") for address in page.addresses)
    assert ("img" in page.tags) == (report.stem != "run")  # a run draws only its shapes
    assert report.stem == "published" or {"=1+1", "a_b&50%"} <= set(page.texts)


def test_a_report_replaces_no_other_kind_of_file(saved, maskgauge):
    before = (saved / "scores.csv").read_bytes()
    done = maskgauge("report", saved / "scores.csv", "-o", saved / "scores.csv")
    assert (done.returncode, (saved / "scores.csv").read_bytes()) == (2, before)
    assert maskgauge("report", saved / "nothing", "-o", saved / "x.html").returncode == 2
    assert not (saved / "x.html").exists()


def test_a_report_replaces_its_own_page_until_that_is_edited(saved, tmp_path):
    result, page = mg.load_scores(saved / "scores.csv"), tmp_path / "page.html"
    mg.save_report(result, page)
    mg.save_report(result, page)
    for text in (page.read_text(encoding="utf-8").replace("<h1>", "<h1>My "), "<p>Notes</p>"):
        page.write_text(text, encoding="utf-8")
        with pytest.raises(mg.InputError, match=r"page\.html"):
            mg.save_report(result, page)
        assert page.read_text(encoding="utf-8") == text


def test_a_convention_is_rebuilt_from_a_tables_signature(saved):
    run = mg.load_run(saved / "published")
    rebuilt = list(map(mg.Convention.parse, mg.tables(run)[0].signature[1:]))
    assert rebuilt == [series.convention for series in run.series]


@pytest.mark.documents
def test_a_report_opens_in_chromium_with_no_console_error(report, tmp_path):
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", f"--user-data-dir={tmp_path}", "--dump-dom"),
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]

    def opened(page):
        command = [shutil.which("chromium"), *flags, page.as_uri()]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)

    done = opened(report)
    assert "<table>" in done.stdout
    assert "CONSOLE" not in done.stderr
    broken = tmp_path / "broken.html"
    broken.write_text(report.read_text().replace("<h1>", '<img src="absent.png"><h1>'))
    assert "CONSOLE" in opened(broken).stderr


@pytest.mark.documents
@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_latex_compiles_as_it_is(kind, saved, maskgauge, pdflatex):
    assert "Table 1:" in pdflatex(maskgauge("table", saved / kind, "--format", "tex").stdout)


@pytest.mark.documents
def test_latex_shows_names_as_typed_inside_a_paper(pdflatex, tmp_path):
    (tmp_path / "long.tex").write_text(mg.to_latex(table(NAMES + HARDER, rows=20)))
    (tmp_path / "references.bib").write_text(mg.to_bibtex(table(NAMES)))
    text = pdflatex(
        r"\documentclass{article}\usepackage{booktabs,lmodern}\usepackage[T1]{fontenc}"
        r"\begin{document}\input{long} After it.\nocite{*}"
        r"\bibliographystyle{plain}\bibliography{references}\end{document}"
    )
    for name in [*NAMES, *HARDER[:3], r"[U+809D] a\nb"]:
        assert text.count(name) >= 20, name
    assert "After it." in text
    done = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Warning" in done.stdout) == (0, False), done.stdout
