"""Kernels compile once, say so, and need no writable install."""

import os
import subprocess
import sys

SCRIPT = """
from maskgauge.reference.jit.compiled import kernel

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


def test_a_kernel_is_compiled_again_when_what_it_calls_changes(tmp_path):
    script, callee = tmp_path / "script.py", tmp_path / "callee.py"
    caller = SCRIPT.replace("2 * x", "inner(x) + 2").replace("21", "int(environ['X'])")
    script.write_text("from os import environ\nfrom callee import inner" + caller)
    for factor, x in [(2, "20"), (10, "4")]:
        callee.write_text(f"import numba\ninner = numba.njit(lambda x: {factor} * x)")
        assert run(script, X=x)
