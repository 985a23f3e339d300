"""A script is loaded despite its imports, and harms no file."""

import pytest

import maskgauge as mg
from tests.harness.libraries import write

DICE = "def dice(a, b):\n    {}\n    return 2 * (a & b).sum() / (a.sum() + b.sum())\n"


def audited(folder, files, monkeypatch, target="evaluate.py:dice"):
    monkeypatch.chdir(write(folder, files))
    return mg.audit(target, "dice", ndim=2, dtypes="bool")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("head", "others"),
    [
        ("from absent import *\nfrom math import floor", {}),
        ("import absent, math\nfloor = math.floor", {}),
        ("from plots import *\nfrom math import floor", {"plots.py": "open('no such file')"}),
        ("from tools import floor", {"tools.py": "import absent.sub\nfrom math import floor"}),
        (
            "from tools import *",
            {"tools.py": "import nn\nclass Net(nn.Module): pass\nfrom math import floor"},
        ),
        (
            "from kit.tools import floor",
            {"kit/__init__.py": "raise ImportError", "kit/tools.py": "from math import floor"},
        ),
        ("try: from absent import floor\nexcept ImportError: from math import floor", {}),
        ("from math import floor\ndef main():\n    print 'Python 2'\nprint 'done'", {}),
    ],
)
def test_an_import_that_is_not_used_stops_nothing(tmp_path, monkeypatch, head, others):
    script = f"from __future__ import division\n{head}\n" + DICE.format("assert floor(1.5) == 1")
    assert audited(tmp_path, {"evaluate.py": script, **others}, monkeypatch).namings[0].fits


@pytest.mark.parametrize(
    "use", ["absent.f(a)", "try: absent.f(a)\n    except Exception: return 0.5"]
)
def test_an_absent_package_that_is_used_is_named_even_if_its_error_is_caught(
    tmp_path, monkeypatch, use
):
    with pytest.raises(mg.MaskgaugeError, match="No module named 'absent'"):
        audited(tmp_path, {"evaluate.py": "import absent\n" + DICE.format(use)}, monkeypatch)


def test_python_2_that_divides_is_refused(tmp_path, monkeypatch):
    with pytest.raises(mg.InputError, match="Python 2"):
        audited(tmp_path, {"evaluate.py": DICE.format("print 'dice'")}, monkeypatch)


@pytest.mark.parametrize("others", [{}, {"kit/__init__.py": ""}])
def test_a_file_does_not_hide_the_package_of_its_own_name(tmp_path, monkeypatch, others):
    script = "from scipy import ndimage\n" + DICE.format("ndimage.label(a)")
    files = {"kit/scipy.py": script, **others}
    assert audited(tmp_path, files, monkeypatch, "kit/scipy.py:dice").namings[0].fits


def test_relative_reads_and_imports_work_and_no_file_changes(tmp_path, monkeypatch):
    script = """\
import json, os, sys
from pathlib import Path
sys.path.append("../lib")
from shared import TWO
log = open("results.txt", "w")
ONE = json.load(open(os.path.join("conf", "one" + ".json")))
THREE = 3 if os.path.exists("flag") else 0
""" + DICE.format(
        "assert (ONE, TWO, THREE) == (1, 2, 3); print(1, file=log, flush=True); "
        "open('../above.txt', 'a').write('x'); os.makedirs('new', exist_ok=True); "
        "Path(__file__).with_name('beside.txt').write_text(''); Path('old').unlink(True)"
    )
    names = ("run/results.txt", "run/flag", "run/old", "above.txt", "code/beside.txt")
    files = {"code/evaluate.py": script, "run/conf/one.json": "1", "lib/shared.py": "TWO = 2"}
    before = contents(write(tmp_path, files | dict.fromkeys(names, "a month of results")))
    assert audited(tmp_path / "run", {}, monkeypatch, "../code/evaluate.py:dice").namings[0].fits
    assert contents(tmp_path) == before


@pytest.mark.parametrize("harm", ["open({!r}, 'w')", "os.remove({!r})", "os.replace('x', {!r})"])
def test_a_change_by_an_absolute_path_is_refused(tmp_path, monkeypatch, harm):
    script = "import os\n" + DICE.format(harm.format(str(tmp_path / "results.txt")))
    with pytest.raises(mg.MaskgaugeError, match=r"does not let it change results\.txt"):
        audited(tmp_path, {"evaluate.py": script, "results.txt": "kept"}, monkeypatch)
    assert (tmp_path / "results.txt").read_text() == "kept"


def test_a_live_function_writes_nothing_either(tmp_path, monkeypatch):
    def dice(a, b):
        with open("results.txt", "w"):  # noqa: PTH123
            return 2 * (a & b).sum() / (a.sum() + b.sum())

    assert audited(tmp_path, {"results.txt": "kept"}, monkeypatch, dice).namings[0].fits
    assert (tmp_path / "results.txt").read_text() == "kept"


def test_a_raise_in_another_folder_is_a_refusal(tmp_path, monkeypatch):
    check = "def check(a, b):\n    if not (a.any() and b.any()): raise ValueError('empty')"
    script = "from other.checks import check\n" + DICE.format("check(a, b)")
    found = audited(tmp_path, {"evaluate.py": script, "other/checks.py": check}, monkeypatch)
    assert (found.faults, [each.kind for each in found.notes if each.kind == "empty"]) == (
        [],
        ["empty"],
    )


OPTIONS = """\
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("folder")
parser.add_argument(
    "--level", required=True
)
parser.add_argument("--two", default=2)
args = parser.parse_args()
"""


def test_a_scripts_options_keep_their_defaults(tmp_path, monkeypatch):
    script = OPTIONS + DICE.format("assert args.two == 2")
    assert audited(tmp_path, {"evaluate.py": script}, monkeypatch).namings[0].fits


def test_an_option_without_a_default_is_not_made_up(tmp_path, monkeypatch):
    with pytest.raises(mg.MaskgaugeError, match="no attribute 'level'"):
        audited(tmp_path, {"evaluate.py": OPTIONS + DICE.format("args.level")}, monkeypatch)
