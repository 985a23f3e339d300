import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public masks. Tests that use it are marked `shared`."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("MASKGAUGE_DATA", beside)).resolve()
    if not folder.is_dir():
        pytest.skip("there are no public masks: set MASKGAUGE_DATA")
    return folder


@pytest.fixture(scope="session")
def published_values(shared):
    """The published experiments' values, which lie beside the folder of public masks."""
    if not (file := shared.parent / "published.json").is_file():
        pytest.skip(f"{file} is absent")
    return json.loads(file.read_text())


@pytest.fixture(scope="session")
def maskgauge():
    """Run the real command, and check that it printed no traceback."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "maskgauge", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def pdflatex(tmp_path):
    """Compile LaTeX, check that nothing runs off the page, and return the PDF's text."""

    def run(source):
        (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-2000:]
        assert "Float too large" not in done.stdout
        command = ["pdftotext", "-layout", "paper.pdf", "-"]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    return run
