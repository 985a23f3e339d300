"""The examples of the manual and the docstrings run, and the manual's links lead somewhere."""

import doctest
import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import maskgauge as mg
from maskgauge.cli.app import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(ROOT.glob("maskgauge/**/*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]


def blocks(page, language):
    fenced = rf"(<!-- not run -->\n)?^```{language}\n(.*?)^```"
    found = re.findall(fenced, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [code for skipped, code in found if not skipped]


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_a_pages_python_runs(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_a_modules_examples_print_what_they_show(module):
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted
    assert not outcome.failed


def test_the_manuals_commands_have_the_options_that_it_gives_them():
    verbs = typer.main.get_command(app).commands
    text = "\n".join(block for page in PAGES for block in blocks(page, "(?:sh|bash|console)"))
    lines = re.findall(r"^(?:\$ )?maskgauge (.*)", text.replace("\\\n", " "), re.MULTILINE)
    assert len(lines) > 10
    for verb, *arguments in (shlex.split(line, comments=True) for line in lines):
        known = {"--help", *(o for p in verbs[verb].params for o in (*p.opts, *p.secondary_opts))}
        assert {word.split("=")[0] for word in arguments if word.startswith("-")} <= known, verb


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("results/*.md"))], ids=name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_page_lists_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in mg.__all__ if not re.search(rf"`(mg\.)?{name}\b", text)] == []
