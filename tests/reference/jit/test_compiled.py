"""Kernels compile once, say so once, and never run old code, whatever state their cache is in."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

SCRIPT = """
import sys
from maskgauge.reference.jit.compiled import kernel
from callee import inner

@kernel
def outer(x):
    return inner(x) + 2

if __name__ == "__main__":
    print(outer(20))
"""
CALLEE = "import numba\ninner = numba.njit(lambda x: {} * x)"
# Each takes from Numba something that our cache relies on, and leaves its own cache working.
UPGRADES = {
    "a moved class": "import numba.core.ccallback; del numba.core.caching.FunctionCache",
    "a renamed cache": """
from numba.core.dispatcher import Dispatcher
import inspect, textwrap, numba.core.dispatcher as module
for name in ("__init__", "compile", "enable_caching"):
    code = textwrap.dedent(inspect.getsource(getattr(Dispatcher, name)))
    exec(code.replace("self._cache ", "self._kept ").replace("self._cache.", "self._kept."),
         vars(module), found := {})
    setattr(Dispatcher, name, found[name])
""",
    "renamed files and methods": """
from numba.core.caching import Cache
import inspect, textwrap, numba.core.caching as module
for name in ("__init__", "load_overload", "_load_overload", "_save_overload"):
    code = textwrap.dedent(inspect.getsource(getattr(Cache, name)))
    exec(code.replace("_cache_file", "_files").replace("_load_overload", "_fetch"),
         vars(module), found := {})
    delattr(Cache, name)
    setattr(Cache, *found.popitem())
""",
}


@pytest.fixture
def script(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    (tmp_path / "script.py").write_text(SCRIPT)
    return tmp_path / "script.py"


def run(script, limit=None, **variables):
    """Return what the script prints, and how often it says that it is compiling."""
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, script],
        capture_output=True,
        text=True,
        env={**inherited, "PYTHONDONTWRITEBYTECODE": "1", **variables},
        preexec_fn=limit and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))),
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr.count("compiling for this machine")


def test_a_read_only_install_compiles_once_into_the_users_cache(script, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    assert [run(script, **home), run(script, **home)] == [("42", 1), ("42", 0)]
    assert run(script, HOME=str(script), XDG_CACHE_HOME=str(script)) == ("42", 1)


def test_a_failed_write_does_not_bring_old_code_back(script):
    assert run(script) == ("42", 1)
    script.with_name("callee.py").write_text(CALLEE.format(10))
    assert [run(script, 2048), run(script), run(script)] == [("202", 1), ("202", 1), ("202", 0)]


def test_a_damaged_cache_costs_one_compile(script):
    def flip(data):
        at = data.index(b"ELF") + 100 if b"ELF" in data else len(data) // 2
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    run(script)
    (saved,) = script.parent.glob("__pycache__/*.nbc")
    for damage in (lambda _: b"", lambda data: data[:-9], lambda data: data[::-1], flip):
        saved.write_bytes(damage(saved.read_bytes()))
        assert run(script) == ("42", 1)
    assert run(script) == ("42", 0)
    for path in list(saved.parent.iterdir()):
        path.unlink()
        path.mkdir()
    assert run(script) == ("42", 1)


@pytest.mark.parametrize("upgrade", UPGRADES.values(), ids=UPGRADES)
def test_numbas_own_cache_serves_if_its_internals_change(script, upgrade):
    script.write_text(f"import numba\n{upgrade}\n{SCRIPT}")
    assert [run(script), run(script)] == [("42", 1), ("42", 0)]
    assert list(script.parent.glob("__pycache__/*.nbi"))
    script.with_name("callee.py").write_text(CALLEE.format(10))
    assert run(script) == ("202", 1)


POOL = """
from maskgauge.reference.jit.threads import threads
import loky, multiprocessing

def work(barrier):
    from script import outer
    barrier.wait()
    return outer(20), sum(outer.stats.cache_misses.values()), threads()

if __name__ == "__main__":
    with multiprocessing.Manager() as manager, loky.ProcessPoolExecutor(3) as pool:
        print(sorted(pool.map(work, [manager.Barrier(3)] * 3)))
    from script import outer
    outer(1.5)
"""


def test_one_worker_compiles_for_all_and_says_so_once(script):
    (pool := script.with_name("pool.py")).write_text(POOL)
    with tempfile.TemporaryDirectory() as scratch:  # pytest's own is too long for a socket's path
        assert run(pool, TMPDIR=scratch) == ("[(42, 0, 1), (42, 0, 1), (42, 1, 1)]", 1)
        assert not list(Path(scratch).glob("maskgauge*"))
