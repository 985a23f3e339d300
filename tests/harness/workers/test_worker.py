"""A library in its own process: what goes wrong there costs one outcome."""

import contextlib
import importlib.metadata
import math
import os
import subprocess
import sys
import time
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import maskgauge as mg
from maskgauge.adapters.table import adapter
from maskgauge.harness.workers.client import NotInstalledError, Worker
from maskgauge.harness.workers.worker import explain
from tests.harness.libraries import environment, medpy, metadata, write

PAIR = mg.MaskPair.of([[1, 0, 0, 0]], [[0, 0, 0, 1]])
UNRULY = """
import ctypes, os, sys, time

def refuse():
    raise NotImplementedError("not on Sundays")

def panic():
    raise BaseException("a panic")

def chatter():
    print('maskgauge:{"value": 99}', flush=True)
    os.write(1, b'\\nmaskgauge:{"value": 99}\\n')
    return len(sys.stdin.read())

def calls(reference, prediction, spacing):
    return {
        "hd": lambda: prediction.argmax(),
        "dice": lambda: 0.1 + 0.2,
        "mhd": lambda: ctypes.string_at(0),
        "assd": lambda: time.sleep(600),
        "masd": lambda: os._exit(3),
        "ahd": panic,
        "mse": refuse,
        "rmse": chatter,
        "iou": lambda: float("nan"),
        "voe": lambda: float("-inf"),
        "ve": lambda: sys.exit(0),
        "ppv": lambda: object(),
        "fpvf": lambda: {}[object()],
    }
"""


@pytest.fixture
def unruly(tmp_path):
    (tmp_path / "unruly.py").write_text(UNRULY)
    return mg.Adapter(
        name="unruly",
        module=str(tmp_path / "unruly.py"),
        distribution="numpy",
        import_name="numpy",
        convention=mg.PRESETS["monai"],
        metrics=tuple("hd dice mhd assd masd ahd mse rmse iou voe ve ppv fpvf".split()),  # noqa: SIM905
    )


@pytest.mark.parametrize(
    ("metric", "reason"),
    [
        ("mhd", "Crash: Segmentation fault"),
        ("assd", "Hang: no answer in 3 s"),
        ("masd", "Crash: exit code 3"),
        ("ahd", "BaseException: a panic"),
        ("ve", "SystemExit: 0"),
        ("ppv", "TypeError"),
    ],
)
def test_a_crash_or_a_hang_costs_one_outcome(unruly, metric, reason):
    with Worker(unruly, timeout=3 if metric == "assd" else None) as worker:
        outcomes = worker.measure(PAIR, ["hd", metric, "dice"])
        following = worker.measure(mg.MaskPair.of([[1, 0]], [[0, 1]]), ["hd"])
    assert outcomes[metric].status == "error"
    assert outcomes[metric].reason.startswith(reason)
    assert (outcomes["hd"].value, outcomes["dice"].value) == (3, 0.1 + 0.2)
    assert following["hd"].value == 1


def test_a_run_goes_on_after_a_crash_and_repeats_byte_for_byte(unruly, tmp_path):
    cases = [mg.Case.from_masks(f"at {n}", np.eye(1, 4), np.eye(1, 4, n)) for n in (1, 2)]
    for folder in "ab":
        run = mg.pin(tmp_path / folder, cases, adapters=unruly, metrics=["masd", "fpvf", "hd"])
    given = [[str(each) for each in case.values()] for case in run.series[0].outcomes.values()]
    assert given == [["Crash", "KeyError", "1"], ["Crash", "KeyError", "2"]]
    # The KeyError quotes an object's address.
    assert (tmp_path / "a/run.jsonl").read_bytes() == (tmp_path / "b/run.jsonl").read_bytes()


def test_nan_and_inf_are_values_and_a_refusal_has_its_reason(unruly):
    with Worker(unruly) as worker:
        given = worker.measure(PAIR, ["iou", "voe", "mse", "hd95", "rmse"])
    assert [each.kind for each in given.values()] == [
        *("NaN", "-inf", "unsupported", "unsupported", "number")
    ]
    assert given["mse"].reason == "not on Sundays"
    assert given["rmse"].value == 0  # what a library prints or reads is not the conversation


def test_neither_the_adapter_nor_a_file_in_the_working_folder_passes_for_the_library(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(write(tmp_path, {"scipy.py": "raise RuntimeError", "json.py": "1 / 0"}))
    assert adapter("scipy").file.name == "scipy.py"
    with Worker("scipy") as worker:
        assert worker.library.version == importlib.metadata.version("scipy")
        assert worker.measure(PAIR, ["hd"])["hd"].value == 3


def test_another_environment_inherits_none_of_this_ones_packages(tmp_path, monkeypatch):
    python = environment(tmp_path / "other", {})
    assert subprocess.run([python, "-c", "import maskgauge"], cwd=tmp_path).returncode
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    with pytest.raises(NotInstalledError, match="medpy is not installed in"):
        Worker("medpy", python=python).__enter__()


def test_the_digest_tells_apart_two_copies_with_one_version(tmp_path):
    found = []
    for name, edit in enumerate(["none", "none", "border"]):
        python = environment(tmp_path / str(name), medpy(edit) | metadata("medpy", "7.0"))
        with Worker("medpy", python=python) as worker:
            found.append(worker.library)
    assert [each.version for each in found] == ["7.0"] * 3
    assert found[0].source == found[1].source != found[2].source


def test_a_library_that_changes_during_a_run_fails_it(unruly, tmp_path):
    folder = write(tmp_path / "path", {"shifting.py": "first = 1"})
    row = replace(unruly, distribution="shifting", import_name="shifting")
    with Worker(row, variables={"PYTHONPATH": str(folder)}) as worker:
        write(folder, {"shifting.py": "second = 2"})
        with pytest.raises(mg.MaskgaugeError, match="changed while it was measured"):
            worker.measure(PAIR, ["masd", "hd"])


def test_masks_arrive_as_they_were_in_any_layout():
    reference = np.zeros((5, 7), ">u2")
    reference[1, 1] = 1
    pair = mg.MaskPair.of(np.asfortranarray(reference), reference[::-1, ::-1], (2, 1))
    with Worker("scipy") as worker:
        assert worker.measure(pair, ["hd"])["hd"].value == math.hypot(4, 4)


@pytest.mark.parametrize("dtype", ["?", ">u2", "f4"])
def test_a_large_mask_arrives_byte_for_byte_and_in_c_order(unruly, dtype):
    Path(unruly.module).write_text(
        "import zlib\ndef calls(a, b, spacing):\n"
        "    return {'hd': lambda: zlib.crc32(a.data), 'mhd': lambda: zlib.crc32(b.data)}"
    )
    mask = np.zeros((40, 50, 60), dtype, order="F")
    mask[3:9, 20, 59] = mask[5, 0:30, 7] = 1
    mask[39, 40, 1] = -0.0
    pairs = [(mask, np.zeros_like(mask)), (mask[::-1].T, np.ones_like(mask).T)]
    with Worker(unruly) as worker:
        for masks in pairs:
            sums = worker.measure(mg.MaskPair.of(*masks), ["hd", "mhd"]).values()
            assert [it.value for it in sums] == [zlib.crc32(it.tobytes()) for it in masks]


def test_a_saved_error_names_no_folder_of_the_user():
    error = OSError("1/2 of '/home/someone/masks/a.npy' is at https://example.org/a/b")
    assert explain(error) == "OSError: 1/2 of 'a.npy' is at https://example.org/a/b"


@pytest.mark.parametrize(
    "path",
    [
        "/home/Jo Doe/O'Neil masks/a.npy",
        r"C:\Users\Jo Doe\My masks (2)\a.npy",
        r"C:\\Users\\Jo Doe\\a.npy",
        "d:/Users/Jo Doe/a.npy",
        r"\\ward 7\share\Jo Doe\a.npy",
        r"\\\\ward\\share\\a.npy",
        r"\\?\C:\Users\Jo\a.npy",
    ],
)
def test_no_kind_of_path_keeps_its_folders(path):
    assert explain(OSError(f"'{path}' is locked")) == "OSError: 'a.npy' is locked"
    assert explain(OSError(f"copy {path} to {path}")) == "OSError: copy a.npy to a.npy"


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_a_worker_does_not_outlive_its_parent_in_a_hanging_call(tmp_path, ending):
    os.mkfifo(pipe := tmp_path / "pids")
    # The match never returns, and never lets another thread of its process run.
    (tmp_path / "f.py").write_text(
        "import os, re, subprocess\ndef hd(a, b):\n"
        "    child = subprocess.Popen(['sleep', '600'])\n"
        f"    with open({str(pipe)!r}, 'w') as pipe: print(os.getpid(), child.pid, file=pipe)\n"
        "    re.match('(a+)+b', 'a' * 99)"
    )
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "maskgauge", "audit", f"{tmp_path}/f.py:hd", "--metric", "hd"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as parent:
        assert len(pipe.read_text().split()) == 2
        left = psutil.Process(parent.pid).children(recursive=True)
        getattr(parent, ending)()

    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while any(map(runs, left)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(left) >= 2
    assert (list(filter(runs, left)), list(scratch.iterdir())) == ([], [])
