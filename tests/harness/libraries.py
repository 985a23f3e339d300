"""Edited copies of the real MedPy, and the places that they can be installed in or from."""

import importlib.metadata
import importlib.util
import sysconfig
import venv
import zipfile
from pathlib import Path

EDITS = {
    "none": [],
    "percentile": [("hd2)), 95)", "hd2)), 95, method='inverted_cdf')")],
    "pooling": [
        (
            "numpy.percentile(numpy.hstack((hd1, hd2)), 95)",
            "max(numpy.percentile(hd1, 95), numpy.percentile(hd2, 95))",
        )
    ],
    "border": [("structure(result.ndim, connectivity)", "structure(result.ndim, result.ndim)")],
    "spacing": [("sampling=voxelspacing)", "sampling=voxelspacing[::-1])")],
    "empty": [
        (
            "    # test for emptiness\n",
            "    if not (result.any() and reference.any()):\n        return numpy.zeros(1)\n",
        )
    ],
    "rounding": [("sds = dt[result_border]", "sds = dt[result_border] * (1 + 1e-12)")],
    "broken": [("import numpy\n", "import numpy\nraise ImportError('a broken build')\n")],
}


def package(name):
    return Path(importlib.util.find_spec(name).origin).parent


def metadata(name, version, requires=()):
    lines = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    lines += [f"Requires-Dist: {each}" for each in requires]
    folder = f"{name}-{version}.dist-info"
    return {
        f"{folder}/METADATA": "\n".join(lines),
        f"{folder}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        f"{folder}/RECORD": "",
    }


def medpy(edit):
    """Return the files of MedPy's metrics, with one of `EDITS`."""
    source = (package("medpy") / "metric" / "binary.py").read_text(encoding="utf-8")
    source = source.replace("from scipy.stats import pearsonr", "")  # slow, and not used here
    for old, new in EDITS[edit]:
        assert old in source
        source = source.replace(old, new)
    return {
        "medpy/__init__.py": "",
        "medpy/metric/__init__.py": "",
        "medpy/metric/binary.py": source,
    }


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def wheel(folder, name, version, files, requires=()):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in (files | metadata(name, version, requires)).items():
            archive.writestr(file, text)
    return path


def environment(folder, files):
    """Return the interpreter of a new environment that holds NumPy, SciPy and `files` alone."""
    venv.create(folder, symlinks=True)
    packages = write(Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)})), files)
    for name in ("numpy", "scipy"):
        for part in package(name).parent.glob(f"{name}*"):
            (packages / part.name).symlink_to(part)
    return folder / "bin" / "python"


def offline_index(folder, monkeypatch):
    """Give uv a folder of wheels as its only source, and empty caches. Return that folder."""
    wheels = folder / "wheels"
    for name in ("numpy", "scipy"):  # to resolve with: this environment's are the ones that run
        wheel(wheels, name, importlib.metadata.version(name), {})
    (folder / "uv.toml").write_text(f"no-index = true\nfind-links = [{str(wheels)!r}]\n")
    monkeypatch.setenv("UV_CONFIG_FILE", str(folder / "uv.toml"))
    monkeypatch.setenv("UV_CACHE_DIR", str(folder / "uv"))
    monkeypatch.setenv("MASKGAUGE_CACHE", str(folder / "cache"))
    return wheels
