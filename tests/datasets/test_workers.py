"""A long job moves to processes, and survives what happens to them."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

import maskgauge as mg
from maskgauge.datasets import workers
from maskgauge.reference.jit.threads import cores
from tests.datasets.test_job import dataset

pytestmark = pytest.mark.skipif(cores() < 2, reason="one core gets no pool")

# With no main guard. It prints its pool's processes once they exist, and then waits.
SCRIPT = """
import sys, threading, time, psutil, maskgauge as mg
from maskgauge.datasets import workers
workers._SECONDS_WORTH_PROCESSES = 0
reference, method, output, start, then = sys.argv[1:]
if start == "fresh":
    threading.Thread(target=time.sleep, args=[600], daemon=True).start()
own, seen = psutil.Process(), []
def hold(done, total):
    if seen:
        return
    forks = [p for p in own.children() if p.cmdline() == own.cmdline()]
    fresh = [p for p in own.children() if "popen_loky" in str(p.cmdline())]
    if pool := fresh if start == "fresh" else forks:
        seen.extend(pool)
        assert done < total
        print(*(p.pid for p in pool), flush=True)
        if then == "wait":
            time.sleep(60)
        if then == "kill":
            pool[0].kill()
mg.score(reference, method, output=output, progress=hold)
"""
STARTS = ["fresh", *["forked"] * (sys.platform == "linux")]


def script(folder, roots, start, then):
    """Start the script, in a process whose only other thread is the one that it may start."""
    (folder / "script.py").write_text(SCRIPT)
    return subprocess.Popen(
        [sys.executable, folder / "script.py", roots[0], *roots[1], folder / "s.csv", start, then],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def pool():
    found = []
    for child in psutil.Process().children():
        try:
            found += [child] * ("popen_loky" in str(child.cmdline()))
        except psutil.Error:
            continue
    return found


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_WORTH_PROCESSES", 0)


def test_a_small_job_starts_no_process(tmp_path):
    seen = []
    mg.score(*dataset(tmp_path, 20), progress=lambda done, total: seen.extend(pool()))
    assert not seen


def test_processes_save_the_same_scoring_as_one_thread(tmp_path, eager):
    roots, seen = dataset(tmp_path, 30, "ab"), []
    mg.score(*roots, output=tmp_path / "many.csv", progress=lambda *_: seen.extend(pool()))
    mg.score(*roots, output=tmp_path / "one.csv", workers=1)
    assert seen
    assert not pool()
    many, one = ((tmp_path / f"{name}.maskgauge.jsonl").read_bytes() for name in ("many", "one"))
    assert many == one


def test_a_job_inside_a_daemon_stays_on_threads(tmp_path, eager):
    roots, context = dataset(tmp_path, 5), multiprocessing.get_context("fork")
    job = context.Process(target=mg.score, args=roots, kwargs={"output": tmp_path / "s.csv"})
    job.daemon = True  # as a DataLoader's workers are
    job.start()
    job.join()
    assert len(mg.load_scores(tmp_path / "s.csv").scores.pairs) == 5


@pytest.mark.parametrize("then", ["go on", "kill"])
@pytest.mark.parametrize("start", STARTS)
def test_a_pool_gives_the_same_scores_even_if_a_worker_is_killed(start, then, tmp_path):
    roots = dataset(tmp_path, 200)
    with script(tmp_path, roots, start, then) as process:
        assert process.stdout.readline()
    assert process.returncode == 0
    alone = mg.score(*roots, workers=1)
    assert mg.load_scores(tmp_path / "s.csv").table().rows == alone.table().rows


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("start", STARTS)
def test_no_worker_outlives_a_stopped_script_and_it_resumes(start, stop, tmp_path):
    reference, (method,) = roots = dataset(tmp_path, 30)
    with script(tmp_path, roots, start, "wait") as process:
        children = [psutil.Process(int(pid)) for pid in process.stdout.readline().split()]
        os.kill(process.pid, stop)
    assert children

    def alive():
        try:
            return any(one.status() != psutil.STATUS_ZOMBIE for one in children)
        except psutil.NoSuchProcess:
            return False

    for _ in range(300):
        time.sleep(0.1 * alive())
    assert not alive()
    assert (tmp_path / "s.maskgauge.partial").stat().st_size
    resumed = mg.score(reference, method, output=tmp_path / "s.csv")
    assert resumed.table().rows == mg.score(reference, method).table().rows
