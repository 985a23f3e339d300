"""The table of adapters, and adding to it as docs/adapters.md says."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import uv

import maskgauge as mg
from maskgauge.adapters.faults import KNOWN_FAULTS
from maskgauge.adapters.table import BUILT_IN, REFERENCE, adapter
from maskgauge.harness.audit.result import KINDS

PAGE = (Path(__file__).parents[2] / "docs" / "adapters.md").read_text(encoding="utf-8")
LIBRARIES = [row for row in BUILT_IN if row != REFERENCE]


def test_each_library_has_a_preset_and_a_line_in_the_manual():
    assert len({row.distribution for row in LIBRARIES}) >= 14
    for row in LIBRARIES:
        assert mg.PRESETS[row.name] == row.convention
        assert f"`{row.name}`" in PAGE


def test_each_known_fault_names_what_exists():
    assert len({(each.adapter, each.kind) for each in KNOWN_FAULTS}) == len(KNOWN_FAULTS)
    for fault in KNOWN_FAULTS:
        row = adapter(fault.adapter)
        assert fault.kind in KINDS
        assert row.distribution in fault.versions
        assert all(row.call(mg.Metric.parse(each)) for each in fault.metrics)


def test_a_known_fault_holds_only_for_its_versions():
    (fault,) = (each for each in KNOWN_FAULTS if each.adapter == "deepmind")
    assert fault.applies({"surface-distance": "0.1", "numpy": "2.2.6"})
    assert not fault.applies({"surface-distance": "0.1", "numpy": "1.26.4"})
    assert not fault.applies({"surface-distance": "0.1"})


@pytest.fixture
def package(tmp_path):
    """The manual's example: each block that starts with the name of a file."""
    blocks = re.findall(r"```\w+\n# ([\w/]+\.(?:py|toml))\n(.*?)```", PAGE, re.DOTALL)
    assert len(blocks) == 3
    for name, text in blocks:
        (tmp_path / "example" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "example" / name).write_text(text)
    return tmp_path / "example"


def register(folder):
    """Write the metadata that an installer would."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    info = folder / "example-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1\n")
    lines = [f"[{group}]", *(f"{name} = {value}" for name, value in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    return {**os.environ, "PYTHONPATH": str(folder)}


def check_the_example(maskgauge, variables):
    assert "kdtree" in maskgauge("list", env=variables).stdout
    done = maskgauge("audit", "kdtree", "--json", env=variables)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (found["convention"]["points"], found["convention"]["percentile"]) == (
        "filled",
        "linear",
    )
    assert [each["formula"] for each in found["metrics"]] == ["hd", "hd95"]


def test_the_manuals_adapter_is_found_by_its_entry_point(maskgauge, package):
    check_the_example(maskgauge, register(package))


@pytest.mark.installs
def test_the_manuals_adapter_builds_and_installs(maskgauge, package, tmp_path):
    options = ["--no-deps", "--python", sys.executable, "--target", tmp_path / "site"]
    subprocess.run([uv.find_uv_bin(), "pip", "install", *options, package], check=True)
    check_the_example(maskgauge, {**os.environ, "PYTHONPATH": str(tmp_path / "site")})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name="kdtree"', 'name="monai"', "takes a name in use"),
        ("ROW =", "OTHER =", "will not load"),
    ],
)
def test_a_bad_entry_point_is_named(maskgauge, package, old, new, message):
    row = package / "kdtree_adapter" / "__init__.py"
    row.write_text(row.read_text().replace(old, new))
    done = maskgauge("audit", "kdtree", env=register(package))
    assert done.returncode == 2
    assert message in done.stderr
