"""How a command ends when something goes wrong."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.harness.libraries import environment, metadata

FAILING = """
import sys, maskgauge.reporting.catalogue as module
def fail(*_): raise {}
module.catalogue = fail
from maskgauge.cli.app import main
sys.argv[1:] = ["list"]
main()
"""


def failed(error, **variables):
    command = [sys.executable, "-c", FAILING.format(error)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize(
    "error",
    ["EOFError()", "TypeError('a\\nb')", "MemoryError()", "SystemExit(1)", "GeneratorExit()"],
)
def test_an_unexpected_failure_is_one_line_and_never_reads_as_drift(error):
    done = failed(error)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert error.partition("(")[0] in line
    assert "MASKGAUGE_TRACEBACK=1" in line


def test_the_traceback_can_be_asked_for():
    done = failed("EOFError()", MASKGAUGE_TRACEBACK="1")
    assert done.returncode == 2
    assert "in fail" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_command_leaves_no_worker_and_no_file(tmp_path, number):
    mark = tmp_path / "pid"
    stuck = f"import os, time\nopen({str(mark)!r}, 'w').write(str(os.getpid()))\ntime.sleep(99)"
    python = environment(tmp_path / "env", {"medpy/__init__.py": stuck} | metadata("medpy", "7"))
    words = ["run", "--suite", "published", "--adapters", "medpy", "--python", python]
    command = [sys.executable, "-m", "maskgauge", *words, "-o", tmp_path / "out"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a shell's & ignores Ctrl-C
    ) as child:
        while not (mark.exists() and mark.read_text()):
            assert child.poll() is None
            time.sleep(0.05)
        child.send_signal(number)
        assert b"Traceback" not in child.communicate(timeout=30)[1]
    assert child.returncode == 128 + number
    assert not (tmp_path / "out").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)
