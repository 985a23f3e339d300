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
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import filelock
import platformdirs
import uv
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from maskgauge.adapters.table import Adapter
from maskgauge.core.errors import InputError, MaskgaugeError

_NEVER_INSTALLED = ("torch", "torchaudio", "torchvision")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_MANIFEST = "maskgauge.json"
# The user's settings say where packages come from. What is chosen, and how it is listed and laid
# out, must not vary with them, so each such setting is given its usual value.
_COMPILE = (
    "pip compile --no-generate-hashes --no-annotate --no-universal --strip-markers --strip-extras "
    "--no-upgrade --format requirements.txt --output-file lock.txt"
)
_INSTALL = "pip install --no-deps --no-require-hashes --link-mode hardlink --target packages"

Announce = Callable[[str], None]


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


def own_install(row: Adapter) -> SideInstall | None:
    """Return the side install that an adapter declares, if it declares one."""
    if not row.side_install:
        return None
    for name in set(_NEVER_INSTALLED) & set(row.needs):
        if name not in installed():
            raise MaskgaugeError(f"{row.distribution} needs {name}: pip install {name}")
    if not cached(row.side_install, needs=row.needs):
        _say(f"installing {' '.join(row.side_install)} on the side, once, in {cache_folder()}")
    return install(row.side_install, needs=row.needs)


def _say(news: str) -> None:
    sys.stderr.write(f"maskgauge: {news}\n")


def install(
    requirements: Sequence[str], *, needs: Sequence[str] = (), announce: Announce = _say
) -> SideInstall:
    """Install `requirements` together, or find them in the cache.

    Parameters
    ----------
    requirements
        Each is ``name==version`` or any other requirement, a local path, or a ``git+`` URL. Only
        ``==`` pins are taken from the cache unseen: a branch or a folder may have changed.
    needs
        Requirements that must hold too, but which this environment may supply.
    announce
        Called with a line of news before a build from source.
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
            packages = _fill(draft, sources, needs, announce)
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
    """Return a pin for every release that the requirement `text` admits, oldest first.

    As with pip, pre-releases count only if `text` names one, or if it admits nothing else.
    """
    named = Requirement(str(_source(text)))
    found: list[str] = []
    early = bool(named.specifier.prereleases)
    with tempfile.TemporaryDirectory() as folder:
        # Asking uv for the lowest, again and again, uses whichever index the user has set up.
        while True:
            options = ("--no-deps", "--prerelease", "allow" if early else "disallow")
            try:
                (pin,) = _resolved(Path(folder), [str(named)], *options, choose="lowest").values()
            except MaskgaugeError as error:
                if "No solution found" not in str(error) or (early and not found):
                    raise MaskgaugeError(f"cannot list the releases of {text}: {error}") from None
                if found:
                    return found
                early = True
            else:
                found.append(pin)
                named.specifier &= f"!={pin.partition('==')[2]}"  # > would skip its post-releases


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


def _fill(
    draft: Path, sources: Sequence[str | Path], needs: Sequence[str], announce: Announce
) -> Path:
    """Resolve and install into `draft`, and return the folder of packages."""

    def building(source: object) -> None:
        announce(without_credentials(f"Building {source} from source, which can take minutes"))

    def announce_builds(lines: Sequence[str]) -> None:
        pins = list(filter(is_pinned, lines))
        if pins and not _has_wheels(draft, pins):
            building(", ".join(pin for pin in pins if not _has_wheels(draft, [pin])))

    for source in sources:
        named = None if isinstance(source, Path) else requirement(source)
        if (named is None or named.url) and ".whl" not in str(source):
            building(source)
    wanted = [_wheel(each, draft).as_uri() if isinstance(each, Path) else each for each in sources]
    asked = _resolved(draft, wanted, "--no-deps")
    announce_builds(list(asked.values()))

    here = {name: f"{name}=={version}" for name, version in installed().items()}
    left_out = [f"{name}; sys_platform == 'none'" for name in _NEVER_INSTALLED]
    options = ("--deps", "--overrides", _listed(draft, "overrides.txt", left_out))
    lock = _resolved(draft, [*asked.values(), *needs], *options, keep=list(here.values()))
    further = [line for name, line in lock.items() if name not in asked and line != here.get(name)]
    # A backport such as `dataclasses` would hide the standard library's own module.
    further = [line for line in further if Requirement(line).name not in sys.stdlib_module_names]
    announce_builds(further)
    _uv(draft, *_INSTALL.split(), "-r", _listed(draft, "new.txt", [*asked.values(), *further]))
    packages = draft / "packages"
    versions = installed([packages])
    (packages / _MANIFEST).write_text(json.dumps({name: versions[name] for name in asked}))
    return packages


def _resolved(
    draft: Path,
    requirements: Sequence[str],
    *options: str,
    choose: str = "highest",
    keep: Sequence[str] = (),
) -> dict[str, str]:
    """Return a pin for each distribution. uv stays with those in `keep` wherever they will do."""
    lock = draft / _listed(draft, "lock.txt", keep)
    if "--prerelease" not in options:
        options += ("--prerelease", "if-necessary-or-explicit")
    asked = _listed(draft, "asked.txt", requirements)
    _uv(draft, *_COMPILE.split(), "--resolution", choose, *options, asked)
    lines = [line for line in lock.read_text(encoding="utf-8").splitlines() if line[:1].isalnum()]
    return {canonicalize_name(Requirement(line).name): line for line in lines}


def _has_wheels(draft: Path, pins: Sequence[str]) -> bool:
    try:
        return bool(_resolved(draft, pins, "--no-deps", "--no-build"))
    except MaskgaugeError:
        return False


def _listed(folder: Path, name: str, lines: Sequence[str]) -> str:
    (folder / name).write_text("\n".join(lines), encoding="utf-8")
    return name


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


def _uv(draft: Path, *arguments: str) -> None:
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
        return
    message = done.stderr[max(0, done.stderr.find("error:")) :].removeprefix("error:")
    message = re.sub(r"\s+cause:", ":", re.sub("[×╰─▶├│]", " ", message))
    raise MaskgaugeError(textwrap.shorten(message, 600))
