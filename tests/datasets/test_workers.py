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
import sys, time, psutil, maskgauge as mg
from maskgauge.datasets import workers
workers._SECONDS_WORTH_PROCESSES = 0
def hold(done, total):
    if pool := [p.pid for p in psutil.Process().children() if "popen_loky" in str(p.cmdline())]:
        print(*pool, flush=True)
        time.sleep(60)
mg.score(sys.argv[1], sys.argv[2], output=sys.argv[3], progress=hold)
"""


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


def test_a_killed_workers_cases_go_to_another(tmp_path, eager):
    roots, killed = dataset(tmp_path, 30), []

    def kill(done, total):
        if not killed and (found := pool()):
            found[0].kill()
            killed.append(done)

    result = mg.score(*roots, progress=kill)
    assert killed[0] < 30
    assert result.table().rows == mg.score(*roots, workers=1).table().rows


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_a_stopped_script_and_it_resumes(stop, tmp_path):
    reference, (method,) = dataset(tmp_path, 30)
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", reference, method, tmp_path / "s.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        children = [psutil.Process(int(pid)) for pid in script.stdout.readline().split()]
        os.kill(script.pid, stop)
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
