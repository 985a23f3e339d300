"""Reading once, resuming, and running on a cluster."""

import csv
import os
import signal
import subprocess
import sys
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.datasets.prepare import sources
from maskgauge.reporting.formats import to_csv
from tests.datasets.files import itk, npy, volumes

REFERENCE, PREDICTION = volumes()


def dataset(root, cases, methods=("m",), pad=0):
    for case in range(cases):
        npy(root / "ref" / f"{case}.npy", np.pad(REFERENCE, pad))
        for index, method in enumerate(methods):
            npy(root / method / f"{case}.npy", np.pad(np.roll(PREDICTION, case + index, 0), pad))
    return root / "ref", [root / method for method in methods]


@pytest.fixture
def decoded(monkeypatch):
    """The files that the real reader is asked for."""
    paths, read = [], sources.read_frames
    monkeypatch.setattr(
        sources, "read_frames", lambda path, **options: paths.append(path) or read(path, **options)
    )
    return paths


def test_each_file_is_decoded_once(tmp_path, decoded):
    reports = []
    mg.score(*dataset(tmp_path, 3, "ab"), progress=lambda *report: reports.append(report))
    assert list(Counter(decoded).values()) == [1] * 9
    assert reports == [(done, 6) for done in range(1, 7)]


def test_a_killed_job_resumes(tmp_path, decoded):
    reference, (method,) = dataset(tmp_path, 6)
    output = tmp_path / "out" / "s.csv"
    # A plain script with no main guard, which is killed after its fourth pair.
    script = tmp_path / "script.py"
    script.write_text(
        "import os, sys, maskgauge as mg\n"
        "stop = lambda done, total: done == 4 and os.kill(os.getpid(), 9)\n"
        "mg.score(sys.argv[1], sys.argv[2], output=sys.argv[3], progress=stop)\n"
    )
    assert subprocess.run([sys.executable, script, reference, method, output]).returncode == -9
    with output.with_suffix(".maskgauge.partial").open("a") as journal:
        journal.write('\n{"method": "m", "ca')
    resumed = mg.score(reference, method, output=output)
    assert len(decoded) == 4
    assert resumed.table().rows == mg.score(reference, method).table().rows
    assert sorted(path.name for path in output.parent.iterdir()) == [
        ".s.csv.maskgauge",
        "s.csv",
        "s.maskgauge.jsonl",
        "s.maskgauge.md",
    ]


def test_no_row_is_reused_after_its_file_or_a_setting_changed(tmp_path, decoded):
    reference, (method,) = dataset(tmp_path, 3)

    def again(**options):
        options["conventions"] = "monai"  # A gap that becomes one of the widest is read again.
        decoded.clear()
        rows = mg.score(reference, method, output=tmp_path / "s.csv", **options).table().rows
        count = len(decoded)
        assert rows == mg.score(reference, method, **options).table().rows
        return count

    assert [again(), again(), again(empty="brats")] == [6, 0, 0]
    before = (method / "1.npy").stat()
    npy(method / "1.npy", REFERENCE)
    os.utime(method / "1.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert again() == 2
    npy(reference / "2.npy", PREDICTION)
    assert again() == 2
    assert [again(spacing=2), again(spacing=3), again(spacing=3, map="4=2")] == [6, 6, 6]


def test_a_detached_headers_data_is_part_of_its_digest(tmp_path):
    paths = [itk(tmp_path / f"{name}.mhd", REFERENCE, compress=False) for name in "rp"]
    options = {"metrics": "dice", "output": tmp_path / "s.csv"}
    assert mg.score(*paths, **options).table().rows[0][5] == 1
    (tmp_path / "p.raw").write_bytes(PREDICTION.tobytes("F"))
    assert mg.score(*paths, **options).table().rows[0][5] < 1


def test_memory_is_bounded_by_the_workers(tmp_path):
    peaks = []
    for cases in (2, 2, 20):
        roots = dataset(tmp_path / str(cases), cases, pad=60)
        tracemalloc.start()
        mg.score(*roots, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < np.pad(REFERENCE, 60).nbytes / 2


def test_a_saved_scoring_opens_whole_without_the_masks(tmp_path):
    reference, methods = dataset(tmp_path, 3, "ab")
    (methods[1] / "0.npy").unlink()
    result = mg.score(reference, methods, output=tmp_path / "s.csv", empty=50, labels=[1, 2, 9])
    reference.rename(tmp_path / "gone")
    loaded = mg.load_scores(tmp_path / "s.csv")
    assert loaded.to_markdown() == result.to_markdown()
    assert loaded.to_frame().equals(result.to_frame())


def test_a_damaged_scoring_is_refused_and_kept(tmp_path):
    roots, path = dataset(tmp_path, 1), tmp_path / "s.maskgauge.jsonl"
    mg.score(*roots, output=tmp_path / "s.csv")
    path.write_text(edited := path.read_text().replace('"dice":0.', '"dice":1.'))
    with pytest.raises(mg.InputError, match="damaged"):
        mg.load_scores(path)
    with pytest.raises(mg.InputError, match="edited"):
        mg.score(*roots, output=tmp_path / "s.csv")
    assert path.read_text() == edited


def test_the_first_saved_format_still_opens():
    """These two files are frozen. A new format adds its own, and must keep reading them."""
    path = Path(__file__).parent / "data" / "format-1.csv"
    with path.open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    result = mg.load_scores(path)
    assert [[str(cell) for cell in row[:7]] for row in result.table().rows] == [
        row[:7] for row in rows
    ]
    assert result.conventions == ["monai", "deepmind"]
    assert {"winners", "gaps", "cliffs", "libraries", "misses"} < {
        table.label for table in result.tables()
    }
    assert "surface-distance 0.1" in result.methods_paragraph
    assert "truncated" in result.errors[0]
    assert "It comes from the weights" in " ".join(result.findings)


def test_the_second_saved_format_still_opens():
    path = Path(__file__).parent / "data" / "format-2.csv"
    with path.open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    result = mg.load_scores(path)
    assert [[str(cell) for cell in row[:9]] for row in result.table().rows] == [
        row[:9] for row in rows
    ]
    assert {"paper", "overall", "gaps", "libraries"} < {table.label for table in result.tables()}
    assert "It measures in voxels; without that, the mean hd95" in result.scores.protocol_notes[0]
    assert "255 did not count" in result.methods_paragraph


def test_a_scoring_that_calls_its_masks_binary_with_true_still_opens():
    path = Path(__file__).parent / "data" / "format-2-binary.csv"
    assert to_csv(mg.load_scores(path).table()) == path.read_text(encoding="utf-8")


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    dataset(tmp_path, 40)
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        client.wait_for_workers(2)
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker(done, total):
            busy = [address for address, tasks in client.processing().items() if tasks]
            if busy and not killed:
                os.kill(pids[busy[0]], signal.SIGKILL)
                killed.append(done)

        monkeypatch.chdir(tmp_path)
        result = mg.score(
            "ref", "m", scheduler=cluster.scheduler_address, progress=kill_a_busy_worker
        )
    assert killed[0] < 40
    assert result.table().rows == mg.score("ref", "m").table().rows
