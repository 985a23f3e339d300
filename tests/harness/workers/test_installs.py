"""Side installs and `drift`, with the real uv and a folder of wheels in place of the index."""

import importlib.metadata
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import maskgauge as mg
from maskgauge.harness.workers import installs
from maskgauge.harness.workers.client import Worker
from maskgauge.shapes.small import small_cases
from tests.harness.libraries import medpy, offline_index, wheel, write

INSTALL = (
    "import sys; from maskgauge.harness.workers.installs import *; "
    "print(install(sys.argv[1:]).folder)"
)
# A build backend that needs no index. While the file `hold` exists, it says so and waits.
BACKEND = """
import pathlib, tarfile, time, zipfile

def build_sdist(folder, config_settings=None):
    with tarfile.open(f"{folder}/medpy-9.tar.gz", "w:gz") as archive:
        archive.add(".", "medpy-9", filter=lambda each: None if ".git" in each.name else each)
    return "medpy-9.tar.gz"

def build_wheel(folder, config_settings=None, metadata_directory=None):
    hold = pathlib.Path(HOLD)
    while hold.exists():
        hold.with_name("holding").touch()
        time.sleep(0.05)
    info = "medpy-9.dist-info"
    with zipfile.ZipFile(f"{folder}/medpy-9-py3-none-any.whl", "w") as archive:
        for file in pathlib.Path("medpy").rglob("*.py"):
            archive.write(file)
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: medpy\\nVersion: 9")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        archive.writestr(f"{info}/RECORD", "")
    return "medpy-9-py3-none-any.whl"
"""


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    folder = offline_index(tmp_path, monkeypatch)
    for version, edit in {"1.0": "none", "1.1": "none", "1.2": "empty", "2.0": "broken"}.items():
        wheel(folder, "medpy", version, medpy(edit), ["numpy", "torch>=99"])
    return folder


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return mg.pin(tmp_path_factory.mktemp("small"), small_cases(), adapters="medpy", metrics="hd")


def checkout(folder, edit, *, requires=(), first=""):
    project = f"[build-system]\nrequires = {list(requires)}\nbuild-backend = 'backend'\n"
    backend = f"{first}\nHOLD = {str(folder.parent / 'hold')!r}\n{BACKEND}"
    files = {"pyproject.toml": project + "backend-path = ['.']", "backend.py": backend}
    return write(folder, medpy(edit) | files)


def imported(side):
    with Worker("medpy", side=side) as worker:
        return worker.library


def test_an_install_holds_no_torch_and_leaves_this_environment_alone(wheels):
    before = installs.installed()
    side = installs.install(["medpy==1.1"], needs=["scipy"])
    assert installs.installed([side.folder]) == {"medpy": "1.1"}
    assert imported(side).version == "1.1" != before["medpy"]
    assert installs.installed() == before
    for file in wheels.iterdir():
        file.unlink()
    assert installs.install(["medpy==1.1"], needs=["scipy"]) == side


def test_a_worker_that_imports_this_environments_copy_instead_fails(wheels):
    wheel(wheels, "medpy", "3.0", {})
    with pytest.raises(mg.MaskgaugeError, match=r"medpy 3\.0 was asked for, but .*site-packages"):
        imported(installs.install(["medpy==3.0"]))


def test_a_dependency_that_is_not_the_one_asked_for_fails(wheels):
    wheel(wheels, "numpy", "3.0", {})
    here = importlib.metadata.version("numpy")
    with pytest.raises(mg.MaskgaugeError, match=f"numpy 3.0 was asked for, but {here} was"):
        imported(installs.install(["numpy==3.0"]))


def test_installs_at_once_share_one_sound_folder(wheels):
    command = [sys.executable, "-c", INSTALL, "medpy==1.0"]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    (folder,) = {racer.communicate()[0].strip() for racer in racers}
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    assert [str(each) for each in installs.cache_folder().iterdir() if each.is_dir()] == [folder]
    assert imported(installs.install(["medpy==1.0"])).version == "1.0"


def test_a_killed_install_leaves_nothing_that_the_next_one_trusts(wheels, tmp_path):
    source = checkout(tmp_path / "checkout", "none")
    (tmp_path / "hold").touch()
    child = subprocess.Popen([sys.executable, "-c", INSTALL, source], start_new_session=True)
    while not (tmp_path / "holding").exists():
        assert child.poll() is None
        time.sleep(0.05)
    os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    (tmp_path / "hold").unlink()
    (draft,) = (each for each in installs.cache_folder().iterdir() if each.is_dir())
    side = installs.install([str(source)])
    assert imported(side).version == "9"
    assert not draft.exists()


def test_a_folder_without_its_manifest_is_installed_again(wheels):
    side = installs.install(["medpy==1.0"])
    for name in ("maskgauge.json", "medpy/metric/binary.py"):
        (side.folder / name).unlink()
    assert imported(installs.install(["medpy==1.0"])).version == "1.0"


@pytest.mark.installs
def test_an_edit_to_a_checkout_is_seen_and_its_build_borrows_torch(wheels, tmp_path, small):
    borrowing = {
        "requires": ["torch>=2"],
        "first": "import importlib.util; assert importlib.util.find_spec('torch')",
    }
    folder = checkout(tmp_path / "my checkout", "none", **borrowing)
    first = imported(installs.install([str(folder)]))
    checkout(folder, "empty", **borrowing)
    (step,) = mg.drift(["installed", folder], cases=small).steps
    assert step.drifted
    assert step.new_library.source != first.source


@pytest.mark.installs
def test_a_git_branch_is_compared_as_it_is_now(wheels, tmp_path, small):
    folder = tmp_path / "repository"
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    found = []
    for edit in ("none", "empty"):
        checkout(folder, edit)
        for words in ("-c init.defaultBranch=fix init -q", "add .", "commit -q -m edit"):
            subprocess.run([*git, *words.split()], check=True)
        (step,) = mg.drift(["medpy==1.0", f"git+{folder.as_uri()}@fix"], cases=small).steps
        found.append((step.new_library.version, step.drifted))
    assert found == [("9", False), ("9", True)]


def test_the_first_release_of_a_range_that_changed_is_found(wheels, maskgauge, small, tmp_path):
    mg.save_run(small, tmp_path / "small")
    options = ["--baseline", tmp_path / "small", "--format", "json", "-o", tmp_path / "saved"]
    done = maskgauge("drift", "medpy==1.0..2.0", "--first", *options)
    assert done.returncode == 1
    steps = json.loads(done.stdout)["steps"]
    found = [(step["new_library"]["version"], step["drift"]) for step in steps]
    assert found == [("1.1", False), ("1.2", True)]
    assert mg.load_comparison(tmp_path / "saved").steps[1].new == "medpy==1.2"


@pytest.mark.installs
def test_the_snippet_of_a_suites_shape_needs_no_saved_run(wheels):
    wheel(wheels, "medpy", "1.3", medpy("border"))
    (step,) = mg.drift(["medpy==1.0", "medpy==1.3"], cases="published").steps
    assert "maskgauge" not in step.causes[0].snippet
    done = subprocess.run([sys.executable, "-c", step.causes[0].snippet], capture_output=True)
    assert float(done.stdout) == step.causes[0].changes[0].old.value


@pytest.mark.parametrize(
    ("releases", "told"),
    [
        (["medpy==1.0", "medpy==1.9"], "cannot install medpy==1.9"),
        (["medpy==1.0", "medpy==2.0"], "cannot measure medpy==2.0: medpy will not import"),
        (["medpy==1.0"], "two releases or more"),
        (["medpy==1.0", "1.1"], "releases of one package"),
        (["medpy>5"], "cannot list the releases"),
        (["torch==2.0", "torch==2.1"], "torch is never installed"),
        (["left-pad==1", "left-pad==2"], "no adapter measures left-pad"),
        (["medpy==1.0", "medpy==1.1; python_version < '3'"], "has a marker"),
        (["medpy==1.0", "MedPy"], "both a name and a folder"),
        (["medpy==1.0", "medpy==1.1; touch made"], "not a requirement"),
        (["medpy==1.0", "$(touch made)"], "not a requirement"),
        (["medpy==1.0", "--target=made"], "not a requirement"),
        (["medpy==1.0", "medpy==1.1\n--target made"], "not a requirement"),
    ],
)
def test_what_cannot_be_compared_is_an_error(wheels, tmp_path, monkeypatch, small, releases, told):
    monkeypatch.chdir(write(tmp_path, {"MedPy/setup.py": ""}))
    with pytest.raises(mg.MaskgaugeError, match=told):
        mg.drift(releases, cases=small)
    assert not list(tmp_path.rglob("made"))


@pytest.mark.installs
def test_a_urls_token_is_never_shown(wheels, small, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=wheels)
    shown = []
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"medpy @ http://me:s3cret@127.0.0.1:{server.server_port}/medpy-%s-py3-none-any.whl"
        shown.append(
            mg.drift(["installed", url % "1.0"], cases=small, announce=shown.append).to_json()
        )
        with pytest.raises(mg.MaskgaugeError, match="cannot install") as raised:
            mg.drift(["installed", url % "1.9"], cases=small)
        server.shutdown()
    assert "http://127.0.0.1" in shown[-1]["steps"][0]["new"]
    assert "s3cret" not in f"{raised.value} {shown}"


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("medpy>=1.1,<=1.2", "1.1 1.1.post0 1.1.post1 1.2"),
        ("medpy>=1.2", "1.2 2.0"),
        ("medpy>=1.2rc1,<2", "1.2rc1 1.2"),
        ("medpy>2", "2.1a1 2.1b1"),
    ],
)
def test_a_range_has_its_post_releases_and_pre_releases_only_as_pip_would(wheels, asked, found):
    for version in ("1.1.post0", "1.1.post1", "1.2rc1", "2.1a1", "2.1b1"):
        wheel(wheels, "medpy", version, {})
    assert installs.releases(asked) == [f"medpy=={version}" for version in found.split()]


@pytest.mark.parametrize(
    "settings",
    [
        "generate-hashes = true\nrequire-hashes = true\nannotation-style = 'line'",
        "universal = true\nno-strip-markers = true\nno-strip-extras = true\nupgrade = true",
        "resolution = 'lowest'\nprerelease = 'allow'\nno-deps = true\nlink-mode = 'symlink'",
        "output-file = 'pylock.toml'\nemit-find-links = true\nemit-index-annotation = true",
    ],
)
def test_uvs_settings_for_projects_change_no_install(wheels, tmp_path, settings):
    with (tmp_path / "uv.toml").open("a") as file:
        file.write(f"[pip]\n{settings}\n")
    wheel(wheels, "medpy", "3.0", medpy("none"), ["numpy", "helper[more]; python_version > '3'"])
    for name, version in [("helper", "1"), ("helper", "2"), ("helper", "3a1"), ("numpy", "99")]:
        wheel(wheels, name, version, {})
    assert installs.releases("medpy>1.2") == ["medpy==2.0", "medpy==3.0"]
    side = installs.install(["medpy==3.0"])
    shutil.rmtree(tmp_path / "uv")
    assert installs.installed([side.folder]) == {"medpy": "3.0", "helper": "2"}
    assert imported(side).version == "3.0"


def test_a_limit_that_this_environment_does_not_meet_is_met_on_the_side(wheels):
    wheel(wheels, "numpy", "1.0", {})
    for limit, further in [("numpy<1.5", {"numpy": "1.0"}), ("numpy<99", {})]:
        side = installs.install(["medpy==1.0"], needs=[limit])
        assert installs.installed([side.folder]) == {"medpy": "1.0", **further}


def test_a_build_from_source_is_announced_and_a_wheel_is_not(wheels, tmp_path):
    source = checkout(tmp_path / "medpy-9", "none")
    shutil.make_archive(str(wheels / "medpy-9"), "gztar", tmp_path, source.name)
    wheel(wheels, "user", "1", {}, ["medpy>8"])
    for asked, built in [("medpy==9",) * 2, (str(source),) * 2, ("user==1", "medpy==9")]:
        news = []
        installs.install([asked], announce=news.append)
        assert news == [f"Building {built} from source, which can take minutes"]
    installs.install(["medpy==1.0"], announce=pytest.fail)


def test_an_upgrade_is_tried_on_the_functions_of_a_baseline(wheels, tmp_path):
    code = "from medpy.metric import binary\ndef hd(a, b):\n    return binary.hd(b, a)\n"
    target = f"{write(tmp_path, {'own.py': code}) / 'own.py'}:hd"
    run = mg.pin(tmp_path / "baseline", small_cases(), adapters=target)
    steps = mg.drift(["medpy==1.0", "medpy==1.1", "medpy==1.2"], cases=run).steps
    assert [(step.name, step.drifted) for step in steps] == [(target, False), (target, True)]


def test_a_backport_of_the_standard_library_is_left_out(wheels):
    wheel(wheels, "dataclasses", "0.6", {"dataclasses.py": "raise ImportError"})
    wheel(wheels, "medpy", "3.0", medpy("none"), ["dataclasses"])
    assert installs.installed([installs.install(["medpy==3.0"]).folder]) == {"medpy": "3.0"}
