"""Turning a user's function into a row of the adapter table."""

import ast
import keyword
import pickle
import re
import sys
import tokenize
from collections.abc import Callable
from pathlib import Path
from typing import Any

from maskgauge.adapters.table import ANY_METRIC, REFERENCE, Adapter
from maskgauge.core.errors import InputError
from maskgauge.harness.functions.excerpts import excerpt

MODULE = "maskgauge.adapters.function"

_TAKEN = ("reference", "prediction", "spacing", "before", "example", "np")
_MOST_BYTES = 2_000_000


def function_adapter(target: str) -> Adapter:
    """Return the row of ``FILE.py:FUNCTION`` or ``module:function``."""
    source, _, name = target.rpartition(":")
    if not source or not _is_dotted(name):
        raise InputError(f"{target!r} names no function: write FILE.py:FUNCTION or module:function")
    first, dot, rest = name.partition(".")
    alias = "audited" if first in _TAKEN else first
    if source.endswith(".py"):
        options = _from_file(Path(source).expanduser().absolute(), first, alias)
    elif _is_dotted(source):
        options = _from_module(source, Path.cwd(), first, alias)
    else:
        raise InputError(f"{source!r} is neither a .py file nor a module's name")
    return _row(target, name=alias + dot + rest, **options)


def live_adapter(function: Callable[..., Any]) -> Adapter:
    """Return the row of a function in this process, such as one from a notebook."""
    import cloudpickle  # type: ignore[import-untyped]

    name = getattr(function, "__name__", "")
    alias = name if _is_dotted(name) and name not in _TAKEN else "audited"
    try:
        packed = cloudpickle.dumps(function)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{name or function} cannot be sent to a process: {error}") from error
    setup = f"import pickle, sys\nsys.path += {sys.path!r}\n{alias} = pickle.loads({packed!r})"
    return _row(name or alias, name=alias, setup=setup, shown=f"# Define {alias} here.")


def _row(target: str, **options: str) -> Adapter:
    """`setup` is the code that defines `name`, and `shown` stands for that code in a snippet."""
    return Adapter(
        name=target,
        module=MODULE,
        distribution=target,
        import_name="numpy",
        convention=REFERENCE.convention,  # a function declares none, and is never held to this
        metrics=(ANY_METRIC,),
        options=options,
        precision="float32",
    )


def _from_module(module: str, root: Path, name: str, alias: str) -> dict[str, str]:
    code = f"from {module} import {name}" + ("" if alias == name else f" as {alias}")
    if _lies_in(root, module):
        code = f"import sys\nsys.path.insert(0, {str(root)!r})\n{code}"
    return {"setup": code, "shown": code}


def _from_file(file: Path, name: str, alias: str) -> dict[str, str]:
    code = excerpt(_read(file), name, str(file))
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    nodes = list(ast.walk(ast.parse(code)))
    sources = [each for each in nodes if isinstance(each, ast.ImportFrom)]
    if any(each.level for each in sources):
        parts = file.with_suffix("").relative_to(root).parts
        module = ".".join(parts).removesuffix(".__init__")
        if root == file.parent or not _is_dotted(module):
            raise InputError(f"{file} has a relative import, but is no module of a package")
        return _from_module(module, root, name, alias)
    if alias != name:
        code += f"\n{alias} = {name}"
    imported = [str(each.module) for each in sources]
    imported += [it.name for each in nodes if isinstance(each, ast.Import) for it in each.names]
    folders = [file.parent, root, Path.cwd()]
    folder = next((each for each in folders if any(_lies_in(each, it) for it in imported)), None)
    shown = re.sub(r"\n{4,}", "\n\n\n", code).strip()
    return {
        "setup": code,
        "shown": f"# Run this in {str(folder)!r}.\n{shown}" if folder else shown,
        "file": str(file),
        "folder": str(folder or file.parent),
    }


def _read(file: Path) -> str:
    if not file.is_file():
        raise InputError(f"there is no file {file}")
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file} is over {_MOST_BYTES:,} bytes: audit it as module:function")
    try:
        with tokenize.open(file) as lines:
            return lines.read()
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"{file} is not Python in UTF-8: {error}") from error


def _lies_in(folder: Path, module: str) -> bool:
    top = module.partition(".")[0]
    return (folder / top).is_dir() or (folder / f"{top}.py").is_file()


def _is_dotted(text: str) -> bool:
    return all(each.isidentifier() and not keyword.iskeyword(each) for each in text.split("."))
