"""A worker's siblings have the other cores."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import maskgauge as mg
from maskgauge.harness.workers.client import Worker
from maskgauge.reference.jit import threads as module
from maskgauge.reference.jit.threads import cores, each, threads
from maskgauge.reference.voxels import label_maps, nearest, packing

COUNTING = """
from maskgauge.reference.jit.threads import threads

def calls(reference, prediction, spacing):
    return {"hd": threads}
"""


def test_a_thread_starts_no_more():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(threads).result() == 1
    assert (threads() > 1) == (cores() > 1)


def test_a_librarys_process_starts_none(tmp_path):
    (tmp_path / "counting.py").write_text(COUNTING)
    adapter = mg.Adapter(
        name="counting",
        module=str(tmp_path / "counting.py"),
        distribution="numpy",
        import_name="numpy",
        convention=mg.PRESETS["monai"],
        metrics=("hd",),
    )
    with Worker(adapter) as worker:
        assert worker.measure(mg.MaskPair.of(np.eye(2), np.eye(2)), ["hd"])["hd"].value == 1


@pytest.fixture
def sixteen(monkeypatch):
    monkeypatch.setattr(module, "cores", lambda: 16)


def test_nested_jobs_share_the_threads_and_keep_their_order(sixteen):
    def outer(item):
        return threads(), each(lambda inner: (item, inner, threads()), range(5), heavy=True)

    assert each(outer, range(3), heavy=True) == [
        (5, [(item, inner, 1) for inner in range(5)]) for item in range(3)
    ]
    assert threads() == 16


def test_the_first_items_error_is_raised(sixteen):
    with pytest.raises(ValueError, match="first"):
        each(int, ["1", "first", *["later"] * 50], heavy=True)


def test_values_do_not_depend_on_the_number_of_threads(sixteen, monkeypatch):
    for kernels, name in [(packing, "_HEAVY_BYTES"), (label_maps, "_HEAVY_WORDS")]:
        monkeypatch.setattr(kernels, name, 500)
    monkeypatch.setattr(nearest, "_HEAVY_POINTS", 100)
    masks = np.zeros((2, 30, 70, 131), np.int16)
    masks[0, 2:20, 5:30, 9:50] = masks[1, 9:, 20:, 44:] = masks[1, 0, 0, 0] = 3

    def job():
        options = {
            "metrics": ["hd", "assd", "dice"],
            "convention": "deepmind",
            "spacing": (2, 1, 0.7),
        }
        return mg.measure(*masks, **options), mg.measure_labels(*masks, **options)

    with ThreadPoolExecutor() as pool:
        assert job() == pool.submit(job).result()
    masks[1, 9:] *= 2
    with pytest.raises(mg.InputError, match="several labels"):
        mg.measure(*masks, "dice")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own(sixteen):
    def two_meet():
        barrier = threading.Barrier(2, timeout=30)
        return sorted(each(lambda _: barrier.wait(), [0, 1], heavy=True)) == [0, 1]

    assert two_meet()
    if not (child := os.fork()):
        try:
            os._exit(not two_meet())
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
