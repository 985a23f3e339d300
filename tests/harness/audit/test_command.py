"""``maskgauge audit`` on scripts as people keep them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import maskgauge as mg
from maskgauge.harness.audit.result import KINDS
from maskgauge.harness.functions.excerpts import excerpt

SCRIPT = """\
from __future__ import annotations
import sys
import a_package_that_is_not_here
import numpy as np
from scipy import ndimage
from helpers import edge

SETTINGS = {}
SETTINGS["percentile"] = 95
spacing = (1, 1, 3)
open("results.csv", "w")

def hd95(gt, pred, spacing):
    gt, pred = gt > 0, pred > 0
    if not gt.any() or not pred.any():
        return MISS
    one = ndimage.distance_transform_edt(~edge(pred), sampling=spacing)[edge(gt)]
    two = ndimage.distance_transform_edt(~edge(gt), sampling=spacing)[edge(pred)]
    return max(np.percentile(each, SETTINGS["percentile"]) for each in (one, two))

MISS = np.inf

for name in sys.argv[1:]:
    gt = np.load(name)
    np.save("scores.npy", hd95(gt, gt, spacing))
"""


@pytest.fixture
def folder(tmp_path):
    helpers = "from scipy import ndimage\ndef edge(m): return m & ~ndimage.binary_erosion(m)"
    (tmp_path / "helpers.py").write_text(helpers)
    (tmp_path / "results.csv").write_text("a week's work")
    (tmp_path / "my eval.py").write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    return tmp_path


def test_a_script_is_audited_without_being_run(maskgauge, folder):
    done = maskgauge("audit", "my eval.py:hd95", "--metric", "hd95", "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["faults"] == []
    assert mg.Convention(**found["convention"] | {"nsd": "pooled"}) == mg.PRESETS["monai"]
    assert "monai" in found["libraries"]
    assert {each.name for each in folder.iterdir()} == {"helpers.py", "results.csv", "my eval.py"}
    assert (folder / "results.csv").read_text() == "a week's work"


def test_a_fault_exits_with_1_and_a_snippet_that_repeats_it(maskgauge, folder):
    (folder / "bad.py").write_text(SCRIPT.replace("MISS = np.inf", "MISS = 0.25"))
    done = maskgauge("audit", "bad.py:hd95", "--metric", "hd95", "--ndim", "2", cwd=folder)
    assert done.returncode == 1
    assert "got 0.25, expected inf" in done.stdout
    block = re.search(r"\n\n((?:    .*\n|\n)+)", done.stdout[done.stdout.index("Fault 1") :])[1]
    code = re.sub(r"(?m)^    ", "", block)
    repeated = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True)
    assert float(repeated.stdout) == 0.25


def test_a_snippet_keeps_the_functions_own_globals_and_shows_changed_masks(tmp_path, capsys):
    lines = ["spacing = 7", "def f(a, b):", "    b[:] = a", "    return spacing"]
    (tmp_path / "f.py").write_text("\n".join(lines))
    found = mg.audit(f"{tmp_path}/f.py:f", "dice", ndim=2)
    (fault,) = (each for each in found.faults if each.kind == "mutation")
    exec(fault.snippet, {})
    assert capsys.readouterr().out == "7\nchanged: True\n"


def test_a_module_is_imported():
    found = mg.audit("medpy.metric.binary:hd95", "hd95", ndim=2)
    assert (found.faults, found.libraries[0]) == ([], "medpy")
    assert [(each.verdict, each.kind) for each in found.notes] == [("refusal", "empty")]


def test_a_file_with_relative_imports_is_imported_in_its_package(tmp_path):
    (package := tmp_path / "tools").mkdir()
    (package / "__init__.py").write_text("def count(mask): return (mask != 0).sum()")
    code = "from . import count\ndef iou(a, b): return count(a * b) / count((a != 0) | (b != 0))"
    (package / "scores.py").write_text(code)
    assert mg.audit(f"{package}/scores.py:iou", "iou", ndim=2).namings[0].fits


@pytest.mark.parametrize(
    ("source", "kept"),
    [
        ("import sys\nsys.path.append('x')\nprint(1)\ndef f(): pass", [0, 1, 3]),
        ("from math import *\nx = 1\ndef f(x): return sqrt(x)", [0, 2]),
        ("T = []\nfor i in (1, 2): T.append(i)\ndef f(): return T\nT.append(f())", [0, 1, 2]),
        ("try: import a\nexcept ImportError: a = None\ndef f(): return a", [0, 1, 2]),
        ("def g(): pass\n@g\ndef f(): pass\nif __name__ == '__main__': g = 1", [0, 1, 2]),
        ("import np\nnp.Inf = np.inf\nnp.save('x')\ndef f(): return np.Inf", [0, 1, 3]),
        ("import os\nos.remove('x')\nf = lambda: os.sep", [0, 2]),
    ],
)
def test_an_excerpt_holds_what_the_function_needs(source, kept):
    lines = excerpt(source, "f", "f.py").split("\n")
    assert [each for each in lines if each] == [source.split("\n")[index] for index in kept]


def test_an_excerpt_drops_work_that_shares_a_line():
    assert excerpt("x = 1; print(x)\ndef f(): return x", "f", "f.py").startswith("x = 1\n")


@pytest.mark.parametrize(
    ("source", "target", "metric", "message"),
    [
        ("", "nowhere.py:f", "hd", "there is no file"),
        ("", "f.py", "hd", "names no function"),
        ("", "monia", None, "did you mean 'monai'"),
        ("", "medpy==new", None, "names no one release"),
        ("", "skimage", "hd95", "skimage has no hd95"),
        ("", "no_such_module:f", "hd", "No module named"),
        ("def f(:", "f.py:f", "hd", "is not valid Python"),
        ("def hd95(a, b): pass", "f.py:hd59", "hd", "did you mean 'hd95'"),
        ("def f(a, b): pass", "f.py:f", None, "--metric"),
        ("f = 3", "f.py:f", "hd", "not a function"),
        ("def f(a): pass", "f.py:f", "hd", "no two parameters for the masks"),
        ("def f(a, b): return 'far'", "f.py:f", "hd", "a str, not one number"),
        ("def f(a, b): return 5, 7", "f.py:f", "hd", r"several numbers.*--call .f.ref.*\[0\]"),
        ("def f(a, b): return a.cpu().foo", "f.py:f", "hd", r"(?s)'cpu'.*tensor\(.*'foo'.*--call"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, source, target, metric, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.py").write_text(source)
    with pytest.raises(mg.MaskgaugeError, match=message):
        mg.audit(target, metric)


def test_the_manual_lists_every_kind():
    page = (Path(__file__).parents[3] / "docs" / "audit.md").read_text(encoding="utf-8")
    assert [kind for kind in KINDS if f"`{kind}`" not in page] == []
