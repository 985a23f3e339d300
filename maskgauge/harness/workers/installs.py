"""Installing releases on the side, in a cache, without changing the user's environment.

A side install is a folder that a worker puts ahead of this environment's packages. It holds what
was asked for, and those dependencies that this environment lacks or has in a version that will
not do. So two releases differ in as little as they can, and torch is always this environment's.
"""

import hashlib
import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import filelock
import platformdirs
import uv
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from maskgauge.core.errors import InputError, MaskgaugeError

_NEVER_INSTALLED = ("torch", "torchaudio", "torchvision")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_MANIFEST = "maskgauge.json"


@dataclass(frozen=True, kw_only=True)
class SideInstall:
    """A finished install: its folder, and the version of each distribution that was asked for."""

    folder: Path
    asked: Mapping[str, str]

    def verify(self, imported: Mapping[str, str], library: str, location: Path) -> None:
        """Raise unless a worker's versions, and the `location` of its library, are these."""
        for name, version in imported.items():
            wanted = self.asked.get(canonicalize_name(name))
            if wanted and name == library and not location.is_relative_to(self.folder):
                found = str(location)
            elif wanted and wanted != version:
                found = version
            else:
                continue
            raise MaskgaugeError(
                f"{name} {wanted} was asked for, but {found} was imported: "
                f"if {self.folder} is damaged, delete it"
            )


def cache_folder() -> Path:
    """Return where side installs are kept. Deleting it loses nothing but time."""
    chosen = os.environ.get("MASKGAUGE_CACHE") or platformdirs.user_cache_dir("maskgauge")
    return Path(chosen).absolute() / "installs"


def cached(requirements: Sequence[str], *, needs: Sequence[str] = ()) -> SideInstall | None:
    """Return what `install` would, if that takes no installing."""
    folder = cache_folder() / _key(requirements, needs)
    return _finished(folder) if all(map(is_pinned, requirements)) else None


def install(requirements: Sequence[str], *, needs: Sequence[str] = ()) -> SideInstall:
    """Install `requirements` together, or find them in the cache.

    Parameters
    ----------
    requirements
        Each is ``name==version`` or any other requirement, a local path, or a ``git+`` URL. Only
        ``==`` pins are taken from the cache unseen: a branch or a folder may have changed.
    needs
        Requirements that must hold too, but which this environment may supply.
    """
    sources = [_source(text) for text in requirements]
    if found := cached(requirements, needs=needs):
        return found
    cache, key = cache_folder(), _key(requirements, needs)
    cache.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache / f"{key}.lock"):
        if found := cached(requirements, needs=needs):
            return found
        # A killed install's uv may still be writing, so its draft's name is never used again.
        for stale in cache.glob(f"{key}.draft*"):
            shutil.rmtree(stale, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix=f"{key}.draft", dir=cache))
        try:
            packages = _fill(draft, sources, needs)
            pinned = all(map(is_pinned, requirements))
            folder = cache / (key if pinned else f"{key}-{_contents(packages)}")
            if not _finished(folder):
                shutil.rmtree(folder, ignore_errors=True)
                packages.rename(folder)
        except MaskgaugeError as error:
            message = f"cannot install {' '.join(requirements)}: {error}"
            raise MaskgaugeError(without_credentials(message)) from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    found = _finished(folder)
    assert found
    return found


def releases(text: str) -> list[str]:
    """Return a pin for every release that the requirement `text` admits, oldest first."""
    named = Requirement(str(_source(text)))
    found: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        # Asking uv for the lowest, again and again, uses whichever index the user has set up.
        while True:
            lowest = ("--no-deps", "--resolution", "lowest", _listed(folder, "asked", [str(named)]))
            try:
                (pin,) = _pins(_uv(Path(folder), "pip", "compile", *lowest)).values()
            except MaskgaugeError as error:
                if found and "No solution found" in str(error):
                    return found
                raise MaskgaugeError(f"cannot list the releases of {text}: {error}") from None
            found.append(pin)
            named.specifier &= f">{pin.partition('==')[2]}"


def requirement(text: str) -> Requirement | None:
    """Return `text` as a requirement that starts with a name, unless it is a path or a bare URL."""
    try:
        return None if text.endswith(_ARCHIVES) and "@" not in text else Requirement(text)
    except InvalidRequirement:
        return None


def without_credentials(text: str) -> str:
    """Drop the password or token of any URL: `text` may end in a log or a pull request."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1", text)


def installed(path: Sequence[str | Path] | None = None) -> dict[str, str]:
    """Return the version of each distribution on `path`, by default in this environment."""
    found = importlib.metadata.distributions(path=[str(each) for each in path or sys.path])
    versions: dict[str, str] = {}
    for metadata in (each.metadata for each in found):
        if name := metadata["Name"]:
            versions.setdefault(canonicalize_name(name), metadata["Version"])
    return versions


def _source(text: str) -> str | Path:
    """Check one requirement, so that nothing in it can act as an option of uv."""
    named = requirement(text)
    if named and canonicalize_name(named.name) in _NEVER_INSTALLED:
        raise InputError(
            f"{named.name} is never installed on the side: make an environment with it, "
            "and use `maskgauge check DIR --python PATH`"
        )
    if named and named.marker:
        raise InputError(f"{text!r} has a marker, so it might install nothing: leave that out")
    if named and any(Path(text, file).is_file() for file in ("pyproject.toml", "setup.py")):
        raise InputError(
            f"{text} is both a name and a folder here: write ./{text} or {text}==VERSION"
        )
    if (named and text.isprintable()) or re.fullmatch(r"git\+\w+://\S+", text):
        return text
    if text and Path(text).expanduser().exists():
        return Path(text).expanduser().absolute()
    shown = without_credentials(text)
    raise InputError(f"{shown!r} is not a requirement, a git+ URL or a path that exists")


def is_pinned(text: str) -> bool:
    """Return whether `text` names exactly one release."""
    named = requirement(text)
    return named is not None and re.fullmatch(r"==[^*,]+", str(named.specifier)) is not None


def _key(requirements: Sequence[str], needs: Sequence[str]) -> str:
    """Name an install by what was asked and by the environment that it leans on."""
    packages = sorted(each.name for path in sys.path for each in Path(path).glob("*.dist-info"))
    here = [sys.version, sysconfig.get_platform(), packages]
    return _hash([sorted(requirements), sorted(needs), here])


def _contents(packages: Path) -> str:
    """Hash the files themselves: a wheel's own record of them need not hold their hashes."""
    files = [
        (file.relative_to(packages).as_posix(), hashlib.sha256(file.read_bytes()).hexdigest())
        for file in packages.rglob("*")
        if file.is_file() and not file.parent.name.endswith(".dist-info")
    ]
    return _hash([sorted(files), sorted(installed([packages]).items())])


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _finished(folder: Path) -> SideInstall | None:
    try:
        return SideInstall(folder=folder, asked=json.loads((folder / _MANIFEST).read_bytes()))
    except (OSError, ValueError):
        return None


def _fill(draft: Path, sources: Sequence[str | Path], needs: Sequence[str]) -> Path:
    """Resolve and install into `draft`, and return the folder of packages."""
    listed = partial(_listed, draft)
    wanted = [_wheel(each, draft).as_uri() if isinstance(each, Path) else each for each in sources]
    alone = _uv(draft, "pip", "compile", "--no-deps", listed("asked.txt", wanted))
    asked = _pins(alone)

    # uv keeps the versions that its output file already holds, wherever they will do.
    here = installed()
    listed("lock.txt", [f"{name}=={version}" for name, version in here.items()])
    left_out = [f"{name}; sys_platform == 'none'" for name in _NEVER_INSTALLED]
    lock = _uv(
        draft,
        *("pip", "compile", listed("all.txt", [*asked.values(), *needs])),
        *("--output-file", "lock.txt", "--overrides", listed("overrides.txt", left_out)),
    )
    missing = [
        line
        for name, line in _pins(lock).items()
        if name in asked or line != f"{name}=={here.get(name)}"
    ]
    packages = draft / "packages"
    _uv(draft, "pip", "install", "--no-deps", "--target", "packages", "-r", listed("new", missing))
    versions = installed([packages])
    (packages / _MANIFEST).write_text(json.dumps({name: versions[name] for name in asked}))
    return packages


def _listed(folder: str | Path, name: str, lines: Sequence[str]) -> str:
    Path(folder, name).write_text("\n".join(lines), encoding="utf-8")
    return name


def _pins(lock: str) -> dict[str, str]:
    lines = [line for line in lock.splitlines() if line[:1].isalnum()]
    return {canonicalize_name(Requirement(line).name): line for line in lines}


def _wheel(source: Path, draft: Path) -> Path:
    """Build afresh: uv's own cache would not notice an edit to a local folder's code."""
    folder = draft / _hash(str(source))
    folder.mkdir()
    if source.suffix == ".whl":
        return Path(shutil.copy(source, folder))
    only_wheel = [] if source.is_dir() else ["--wheel"]  # through an sdist, so no build/ is left
    _uv(draft, "build", *only_wheel, "--out-dir", str(folder), str(source))
    return next(folder.glob("*.whl"))


def _borrowed(name: str, draft: Path) -> str:
    """Return a constraint under which a build that asks for `name` downloads no copy of it.

    It gets a wheel that holds nothing but the path of this environment's copy.
    """
    try:
        here = importlib.metadata.distribution(name)
    except importlib.metadata.PackageNotFoundError:
        return f"{name}<0"
    stem = f"{name}-{here.version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {here.version}"
    wheel = draft / f"{stem}-py3-none-any.whl"
    files = {
        f"{name}.pth": str(here.locate_file("")),
        f"{stem}.dist-info/METADATA": metadata,
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        f"{stem}.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return f"{name} @ {wheel.as_uri()}"


def _uv(draft: Path, *arguments: str) -> str:
    """Run uv in `draft`, away from the settings of whatever project the user is in."""
    building = _listed(draft, "build.txt", [_borrowed(name, draft) for name in _NEVER_INSTALLED])
    options = ["--python", sys.executable, "--color", "never", "--build-constraints", building]
    done = subprocess.run(
        [uv.find_uv_bin(), *arguments, *options],
        cwd=draft,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode == 0:
        return done.stdout
    message = done.stderr[max(0, done.stderr.find("error:")) :].removeprefix("error:")
    message = re.sub(r"\s+cause:", ":", re.sub("[×╰─▶├│]", " ", message))
    raise MaskgaugeError(textwrap.shorten(message, 600))
