"""Turning ``FILE.py:FUNCTION`` or ``module:function`` into a row of the adapter table."""

import importlib.util
import keyword
import sys
from pathlib import Path

from maskgauge.adapters.table import ANY_METRIC, REFERENCE, Adapter
from maskgauge.core.errors import InputError

MODULE = "maskgauge.adapters.function"

_TAKEN = ("reference", "prediction", "spacing", "np", "sys")


def function_adapter(target: str) -> Adapter:
    """Return a row whose `setup` option is the code that imports the function, as a user would."""
    source, _, name = target.rpartition(":")
    if not source or not all(map(_is_name, name.split("."))):
        raise InputError(f"{target!r} names no function: write FILE.py:FUNCTION or module:function")
    first, dot, rest = name.partition(".")
    alias = "audited" if first in _TAKEN else first
    imported = first if alias == first else f"{first} as {alias}"
    if source.endswith(".py"):
        lines = _from_file(Path(source).expanduser().absolute(), first, alias, imported)
    elif all(map(_is_name, source.split("."))):
        top = source.partition(".")[0]
        local = Path(top).is_dir() or Path(f"{top}.py").is_file()
        lines = [*(_on_path(Path.cwd()) if local else []), f"from {source} import {imported}"]
    else:
        raise InputError(f"{source!r} is neither a .py file nor a module's name")
    return Adapter(
        name=target,
        module=MODULE,
        distribution=target,
        import_name="numpy",
        convention=REFERENCE.convention,  # a function declares none, and is never held to this
        metrics=(ANY_METRIC,),
        options={"setup": "\n".join(lines), "name": alias + dot + rest},
        precision="float32",
    )


def _from_file(file: Path, name: str, alias: str, imported: str) -> list[str]:
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    root = file.parent
    while (root / "__init__.py").is_file() and _is_name(root.name):
        root = root.parent
    parts = file.with_suffix("").relative_to(root).parts
    if _is_name(file.stem) and not _hides_a_module(parts[0], root):
        siblings = [] if root == file.parent else [f"sys.path.append({str(file.parent)!r})"]
        return [*_on_path(root), *siblings, f"from {'.'.join(parts)} import {imported}"]
    return [
        "import runpy, sys",
        f"sys.path.append({str(file.parent)!r})",
        f"{alias} = runpy.run_path({str(file)!r})[{name!r}]",
    ]


def _on_path(folder: Path) -> list[str]:
    return ["import sys", f"sys.path.insert(0, {str(folder)!r})"]


def _hides_a_module(name: str, root: Path) -> bool:
    """Whether importing `name` from `root` could give, or take the place of, another module."""
    if name in sys.stdlib_module_names or name.startswith("__"):
        return True
    found = importlib.util.find_spec(name)
    return bool(found and found.origin) and not (
        Path(found.origin if found else "") in (root / f"{name}.py", root / name / "__init__.py")
    )


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)
