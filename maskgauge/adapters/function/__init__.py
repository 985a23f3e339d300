"""The user's own code, behind the interface of an adapter. Its row is made when it is named.

The options are `setup`, the code that defines it, and for each metric the text that calls it.
"""

import ast
import contextlib
import hashlib
import importlib.util
import math
import platform
import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from . import absent, inputs, scratch, signatures

_MOST_PARTS = 500
_DEEPEST = 5

_script = ModuleType("audited_script")
_loaded: dict[str, Any] = vars(_script)
_sources: list[bytes] = []
_before = set(sys.modules)


def prepare(
    setup: str, name: str, folder: str, file: str = "", package: str = "", **options: str
) -> dict[str, Any]:
    """Run the code that defines `name` as if in `folder`, and say how it may be called."""
    sys.dont_write_bytecode, sys.argv = True, [file]
    sys.path[:] = [*options["first"].splitlines(), *sys.path, *options["last"].splitlines()]
    mirror = scratch.enter(folder, file, setup)
    sys.modules[_script.__name__] = _script
    _loaded.update(__file__=mirror(file or "audited.py"), __package__=package)
    _sources.append(ast.dump(ast.parse(setup)).encode())
    try:
        absent.run(setup, file, _loaded)
    except SystemExit:
        raise ImportError(
            'it runs as a script: put that under `if __name__ == "__main__"`'
        ) from None
    found = signatures.described(name, _loaded) if name else {}
    _import_late("\n".join([options.get("source", ""), *found.get("sources", {}).values()]))
    return {**found, "absent": sorted(absent.MISSING)}


def describe(*_: Any) -> dict[str, Any]:
    """Identify the code by its own source, and by the versions of the packages that it imported."""
    digest, versions = hashlib.sha256(*_sources), {"numpy": np.__version__}
    for name in sorted(set(sys.modules) - _before - {_script.__name__}):
        known = getattr(sys.modules[name], "__dict__", {})
        file = Path(known.get("__file__") or "")
        if any(map(_holds_packages, file.parents)):
            if name.isidentifier() and isinstance(known.get("__version__"), str):
                versions[name.lower()] = str(known["__version__"])
        elif file.is_file() and Path(sys.base_prefix) not in file.parents:
            digest.update(file.read_bytes())
    return {
        "version": "",
        "source": digest.hexdigest()[:16],
        "python": platform.python_version(),
        "dependencies": versions,
        "location": "",
    }


@cache
def _holds_packages(folder: Path) -> bool:
    return folder.name.endswith("-packages") or any(folder.glob("*.dist-info"))


def _import_late(source: str) -> None:
    """Import what the functions will, so that its version is on record."""
    for name in re.findall(r"^\s+(?:from|import) (\w+)", source, re.MULTILINE):
        with contextlib.suppress(Exception):
            spec = importlib.util.find_spec(name)
            if spec and any(map(_holds_packages, Path(str(spec.origin)).parents)):
                importlib.import_module(name)


def calls(
    reference: Any, prediction: Any, spacing: tuple[float, ...], **options: str
) -> dict[str, Any]:
    """The call that is named ``trial`` gives every number that is returned."""

    def value(call: str, trial: bool) -> Any:
        statements, last, used = _compiled(call)
        names = {**_loaded, "reference": reference, "prediction": prediction, "spacing": spacing}
        names["__name__"] = None  # the call is no part of the audited code
        for name in used.intersection(inputs.GIVEN).difference(_loaded):
            names[name] = inputs.given(name)
        absent.USED.clear()
        try:
            exec(statements, names)
            found = eval(last, names)
        except NameError as error:
            raise NameError("; ".join([str(error), *absent.MISSING.values()])) from error
        except inputs.UnevenError as error:
            raise NotImplementedError(str(error)) from None
        finally:
            if absent.USED:  # even if the code caught the error, and went on to some value
                raise NotImplementedError(absent.USED[0])
        if found is None:
            raise NotImplementedError("it returns None")
        parts = dict(islice(_parts(found, "", _DEEPEST), _MOST_PARTS))
        if not parts or (len(parts) > 1 and not trial):
            raise TypeError(f"it returned a {type(found).__name__}, not one number")
        return parts if trial else next(iter(parts.values()))

    return {key: partial(value, call, key == "trial") for key, call in options.items()}


@cache
def _compiled(call: str) -> tuple[CodeType, CodeType, frozenset[str]]:
    """Return a call's statements, the expression that ends it, and its names."""
    tree = ast.parse(call)
    used = frozenset(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    last = tree.body.pop()
    assert isinstance(last, ast.Expr)
    value = ast.Expression(last.value)
    return compile(tree, "<call>", "exec"), compile(value, "<call>", "eval"), used


def _parts(value: Any, path: str, depth: int) -> Iterator[tuple[str, float]]:
    """Yield each number in `value`, with the code that takes it out."""
    inside: Any
    if isinstance(value, (str, bytes)) or callable(value) or not depth:
        return
    if hasattr(value, "keys"):
        keys = {key: key.item() if isinstance(key, np.generic) else key for key in value.keys()}  # noqa: SIM118
        inside = ((f"[{plain!r}]", value[key]) for key, plain in keys.items())
    elif hasattr(value, "shape") and math.prod(value.shape) == 1:
        yield path, float(value.item() if hasattr(value, "item") else value)
        return
    elif hasattr(value, "_fields"):
        inside = ((f".{name}", getattr(value, name)) for name in value._fields)
    elif hasattr(value, "shape") and math.prod(value.shape) > _MOST_PARTS:
        return  # a map of distances
    elif isinstance(value, (tuple, list)) or hasattr(value, "shape"):
        inside = ((f"[{index}]", each) for index, each in enumerate(value))
    elif value is None or hasattr(value, "__float__"):
        yield path, math.nan if value is None else float(value)
        return
    else:
        fields = getattr(value, "__dataclass_fields__", getattr(value, "__dict__", ()))
        inside = ((f".{name}", getattr(value, name)) for name in fields if name[0] != "_")
    for step, each in inside:
        yield from _parts(each, path + step, depth - 1)
