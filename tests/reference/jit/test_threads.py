"""A worker's siblings have the other cores."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import maskgauge as mg
from maskgauge.harness.workers.client import Worker
from maskgauge.reference.jit.threads import cores, threads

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
