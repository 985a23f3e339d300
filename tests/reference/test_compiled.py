"""Kernels compile once, say so, and need no writable install."""

import os
import subprocess
import sys

SCRIPT = """
from maskgauge.reference.compiled import kernel

@kernel
def double(x):
    return 2 * x

print(double(21))
"""


def run(script, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, env={**inherited, **variables}
    )
    assert done.stdout == "42\n", done.stderr
    return "compiling" in done.stderr


def test_a_read_only_install_compiles_once_into_the_users_cache(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert [run(script, **home), run(script, **home)] == [True, False]
    assert run(script, HOME=str(script), XDG_CACHE_HOME=str(script))
