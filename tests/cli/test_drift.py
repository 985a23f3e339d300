"""``maskgauge drift`` on real releases from the package index."""

import json
import subprocess
import sys

import pytest

from maskgauge.harness.workers import installs

pytestmark = pytest.mark.installs

# The arguments; then, for each step, a case and metric with the old and new outcome and the cause.
KNOWN = {
    "monai==0.8.1 monai==0.9.0 --adapters monai": [
        (0, "A", "assd", 1.764779, 1.873805, "`masd` became `assd`"),
        (0, "pixel-same", "hd", "NaN", 0, "one line or plane"),
    ],
    "monai==1.3.0 monai==1.3.1 --adapters monai": [
        (0, "pixel-same", "sensitivity", 1, 0, "stored as bool"),
    ],
    "monai==1.6.1 monai==1.6.2": [
        (0, "empty-prediction", "hd95", "NaN", "inf", "one mask is empty"),
        (0, "A", "hd0", 3.605551, 1, "`hd` became `hd0`"),
    ],
    "medpy==0.4.0 medpy==0.5.1 medpy==0.5.2": [
        (0, "A", "assd", 1.764779, "ValueError", "old numbers match `masd`"),
        (1, "A", "assd", "ValueError", 1.873805, "new numbers match the declared definition"),
    ],
    "panoptica==1.5.1 panoptica==2.1.0": [
        (0, "A-aniso", "hd", 3.605551, 6.082763, "spacing ignored became"),
    ],
    "torchmetrics==1.8.0 torchmetrics==1.8.1": [
        (0, "A-float32", "dice", 0.393443, 1, "stored as float32"),
    ],
    "numpy==1.26.4 numpy==2.2.6 --adapters deepmind": [
        (0, "empty-prediction", "hd", "inf", "AttributeError", "empty"),
    ],
}


def drift(maskgauge, words):
    done = maskgauge("drift", *words.split(), "--format", "json")
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["steps"]


def plain(outcome):
    if isinstance(outcome, dict):
        return outcome["error"].partition(":")[0]
    return outcome if isinstance(outcome, str) else pytest.approx(outcome, rel=0, abs=1e-6)


@pytest.mark.parametrize("words", KNOWN)
def test_known_drift_is_found_and_explained(maskgauge, words):
    before = installs.installed()
    code, steps = drift(maskgauge, words)
    assert code == 1
    for step, case, metric, old, new, told in KNOWN[words]:
        ((cause, change),) = (
            (cause, change)
            for cause in steps[step]["causes"]
            for change in cause["changes"]
            if (change["case"], change["metric"]) == (case, metric)
        )
        assert (plain(change["old"]), plain(change["new"])) == (old, new)
        assert told in cause["description"]
    assert installs.installed() == before
    assert not list(installs.cache_folder().glob("*/torch"))


def test_monais_snippets_print_the_new_outcome(maskgauge):
    _, (step,) = drift(maskgauge, "monai==1.6.1 installed --adapters monai")
    code = "\n".join(cause["snippet"] for cause in step["causes"])
    assert "maskgauge" not in code
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    expected = [float(cause["changes"][0]["new"]) for cause in step["causes"]]
    assert list(map(float, printed.split())) == expected != []


@pytest.mark.parametrize(
    "words", ["scikit-image==0.25.2 scikit-image==0.26.0", "monai==1.6.0 monai==1.6.1"]
)
def test_a_quiet_upgrade_exits_0(maskgauge, words):
    code, steps = drift(maskgauge, words)
    assert code == 0
    for step in steps:
        assert [step[f"{side}_library"]["version"] for side in ("old", "new")] == [
            pin.partition("==")[2] for pin in words.split()
        ]


def test_a_move_to_float32_is_rounding_only(maskgauge):
    code, (step,) = drift(maskgauge, "monai==1.1.0 monai==1.2.0 --adapters monai --suite published")
    assert code == 0
    assert step["counts"]["rounding only"] > 0


def test_a_release_that_does_not_exist_exits_2(maskgauge):
    done = maskgauge("drift", "monai==1.6.2", "monai==1.6.99")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot install monai==1.6.99" in done.stderr.splitlines()[-1]


def test_two_runs_in_one_environment_are_byte_identical(maskgauge, tmp_path):
    for name in "ab":
        assert maskgauge("run", "-o", tmp_path / name).returncode == 0
    assert (tmp_path / "a/run.jsonl").read_bytes() == (tmp_path / "b/run.jsonl").read_bytes()
