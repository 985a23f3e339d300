"""Turning a user's function into a row of the adapter table."""

import ast
import contextlib
import inspect
import keyword
import pickle
import re
import sys
import textwrap
import tokenize
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from maskgauge.adapters.function import inputs
from maskgauge.adapters.table import REFERENCE, Adapter
from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.harness.functions.dtypes import common_dtype, values_by_dtype
from maskgauge.harness.functions.excerpts import excerpt, globals_used
from maskgauge.harness.functions.settling import DTYPES, claimed, settle
from maskgauge.harness.workers.client import Worker

MODULE = "maskgauge.adapters.function"

Target = str | Callable[..., Any]

_INPUTS = ("reference", "prediction", "spacing")
_TAKEN = (*_INPUTS, "before", "example", *inputs.GIVEN)
_MOST_BYTES = 2_000_000


def function_adapter(
    target: Target,
    metrics: str | Metric | Iterable[str | Metric] | None = None,
    call: str | Mapping[str, str] | None = None,
    *,
    python: str | Path | None = None,
    ndim: int | None = None,
    dtype: str | None = None,
) -> Adapter:
    """Return the row of a callable, ``FILE.py:NAME`` or ``module:name``, ready to measure with.

    One metric is taken at its word. Of several, or of the usual ones if none is given, those are
    kept that the code names. `call` is an expression, or what `calls_of` gave before. Without it
    the way of calling is found by trial. `ndim` and `dtype` are the masks', if known: the call then
    casts them only if the code cannot take them as they are.
    """
    asked = [] if metrics is None else list(dict.fromkeys(Metric.parse_all(metrics).values()))
    if isinstance(call, Mapping):
        row = unsettled(target, call.values())
        return replace(row, metrics=tuple(call), options={**row.options, **call})
    row = unsettled(target, [call] if call else [])
    row = replace(row, dtypes=tuple(dict.fromkeys([dtype, *DTYPES]))) if dtype else row
    with Worker(row, python=python) as worker:
        ndims = [ndim] if ndim else [2, 3]
        named = claimed(worker, asked, ndims, call, guess=True)
        found = {each: settle(worker, each, ndims, call) for each in named}
        for metric, way in found.items():
            if way.dtype and not dtype:
                usable = values_by_dtype(worker, metric, way.code, way.ndims[0])
                found[metric] = replace(way, dtype=next(iter(usable), way.dtype))
    return with_calls(worker, {str(metric): way.with_cast for metric, way in found.items()})


def masks_dtype(
    adapters: Iterable[str],
    metrics: Iterable[str] | None,
    ndim: int,
    call: str | None = None,
    python: str | Path | None = None,
) -> str:
    """Return the dtype to give masks from files, for the functions among `adapters`."""
    asked, found = list(Metric.parse_all(metrics).values()) if metrics else [], {}
    for target in filter(names_function, adapters):
        with Worker(unsettled(target, [call] if call else []), python=python) as worker:
            for metric in claimed(worker, asked, [ndim], call, guess=True):
                code = settle(worker, metric, [ndim], call).code
                found[f"{metric} of {target}"] = values_by_dtype(worker, metric, code, ndim)
    return common_dtype(found)


def is_function(row: Adapter) -> bool:
    return row.module == MODULE


def names_function(target: object) -> bool:
    """Whether `target` is a user's own code, and not an adapter or its name."""
    return callable(target) or (isinstance(target, str) and bool(re.search(r":|\.py$", target)))


def calls_of(row: Adapter) -> dict[str, str]:
    """Return the text that calls the function, for each metric."""
    return {name: str(row.options[name]) for name in row.metrics}


def with_calls(worker: Worker, calls: Mapping[str, str]) -> Adapter:
    """Return the worker's row with these calls. Its snippets leave out the imports that failed."""
    row, shown = worker.adapter, str(worker.adapter.options["shown"])
    for module in map(re.escape, worker.prepared["absent"]):
        imports = rf"import {module}[\w.]*( as \w+)?|from {module}(\.[\w.]+)? import (\([^)]*\)|.*)"
        shown = re.sub(rf"(?m)^({imports})\n", "", shown)
    return replace(row, metrics=tuple(calls), options={**row.options, "shown": shown, **calls})


def unsettled(target: Target, calls: Iterable[str] = ()) -> Adapter:
    """Return a row that loads the code, and whatever else `calls` use. It offers no metric yet."""
    used = {name for each in calls for name in _names_in(each)} - {*_INPUTS}
    if callable(target):
        return _live(target)
    source, _, name = (target + ":" * (target.endswith(".py") and bool(used))).rpartition(":")
    if not source or not (_is_dotted(name) or (used and not name)):
        raise InputError(f"{target!r} names no function: write FILE.py:FUNCTION or module:function")
    first, dot, rest = name.partition(".")
    alias = "audited" if first in _TAKEN else first
    if source.endswith(".py"):
        options = _from_file(Path(source).expanduser().absolute(), first, used)
    elif _is_dotted(source):
        options = _from_module(source, first, used)
    else:
        raise InputError(f"{source!r} is neither a .py file nor a module's name")
    if alias != first:
        options |= {key: f"{options[key]}\n{alias} = {first}" for key in ("setup", "shown")}
    return _row(target, name=alias + dot + rest, **options)


def script(row: Adapter, metric: Metric, given: str, ending: str = "") -> str:
    """Return a script that runs `given`, prints the function's value, and runs `ending`."""
    call, shown = calls_of(row)[str(metric)], str(row.options["shown"])
    defined = set(re.findall(r"^(?:def |class )?(\w+)\b(?: =|\(|:)", shown, re.MULTILINE))
    wanted = ({"np"} | _names_in(call)) - defined
    imports = [
        f"import {module} as {name}".removesuffix(f" as {module}")
        for name, module in inputs.MODULES.items()
        if name in wanted
    ]
    helpers = [
        re.sub(r": (Any|str|Sequence\[float\])(?=[,)])| -> \w+|  # type:.*", "", text)
        for name in inputs.GIVEN
        if name in wanted and name not in inputs.MODULES
        for text in [inspect.getsource(getattr(inputs, name)).replace("UnevenError", "ValueError")]
    ]
    *steps, value = map(ast.unparse, ast.parse(call).body)
    code = "\n".join(filter(None, [given, *steps, f"print({value})", ending]))
    if defined & {*_INPUTS, "before", "metric"}:
        code = f"def example():\n{textwrap.indent(code, '    ')}\n\n\nexample()"
    imports = [line for line in imports if line not in shown.splitlines()]
    return "\n\n\n".join([shown, *map(str.strip, helpers), "\n".join([*imports, code])]) + "\n"


def _names_in(call: str) -> set[str]:
    try:
        body = ast.parse(call).body
        names = set().union(*map(globals_used, body))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the call {call!r} is not valid Python: {error}") from None
    if not (body and isinstance(body[-1], ast.Expr) and {"reference", "prediction"} <= names):
        raise InputError(
            f"the call {call!r} must use `reference` and `prediction`, and end in the value, "
            "as in 'evaluate(prediction, reference, spacing)[1]'"
        )
    return names


def _live(function: Callable[..., Any]) -> Adapter:
    """Return the row of a function in this process, such as one from a notebook."""
    import cloudpickle  # type: ignore[import-untyped]

    name = getattr(function, "__name__", "")
    alias = name if _is_dotted(name) and name not in _TAKEN else "audited"
    try:
        packed = cloudpickle.dumps(function)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{name or function} cannot be sent to a process: {error}") from error
    source = ""  # a notebook's is known to this process alone
    with contextlib.suppress(OSError, TypeError):
        source = textwrap.dedent(inspect.getsource(function))
    return _row(
        name or alias,
        name=alias,
        setup=f"import pickle\n{alias} = pickle.loads({packed!r})",
        shown=f"# Define {alias} here.",
        last="\n".join(sys.path),
        source=source,
    )


def _row(target: str, **options: str) -> Adapter:
    """`setup` defines `name`, and `shown` stands for it in a snippet.

    `first` and `last` list folders for the two ends of the import path.
    """
    return Adapter(
        name=target,
        module=MODULE,
        distribution=target,
        import_name="numpy",
        convention=REFERENCE.convention,  # a function declares none, and is never held to this
        metrics=(),
        options={"folder": str(Path.cwd()), "first": "", "last": "", **options},
        precision="float32",
    )


def _from_module(module: str, name: str, used: set[str]) -> dict[str, str]:
    code = f"from {module} import {name}"
    if used - {name}:
        code = f"from {module} import *\n{code}"
    here = str(Path.cwd()) if _lies_in(Path.cwd(), module) else ""
    return {"setup": code, "shown": _run_in(here) + code, "first": here}


def _from_file(file: Path, name: str, used: set[str]) -> dict[str, str]:
    code = excerpt(_read(file), name, str(file), used)
    nodes = list(ast.walk(ast.parse(code)))
    sources = [each for each in nodes if isinstance(each, ast.ImportFrom)]
    imported = [str(each.module) for each in sources if not each.level]
    imported += [it.name for each in nodes if isinstance(each, ast.Import) for it in each.names]
    level = max((each.level for each in sources), default=0)
    root = file.parents[min(level, len(file.parents) - 1)]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    package = ".".join(file.parent.relative_to(root).parts)
    # A package's module, or a file that imports its own name, must not hide an installed package.
    hides = bool(package) or any(each.partition(".")[0] == file.stem for each in imported)
    first = [root] if package else [] if hides else [file.parent]
    around = [Path.cwd(), *file.parents[1:]]
    last = [file.parent, *(each for each in around if any(_lies_in(each, it) for it in imported))]
    if level:
        shown = f"{_run_in(root)}from {package}.{file.stem} import {name or '*'}"
    else:
        own = [each for each in imported if each != file.stem]
        home = next((each for each in first + last if any(_lies_in(each, it) for it in own)), "")
        shown = _run_in(home) + re.sub(r"\n{4,}", "\n\n\n", code).strip()
    return {
        "setup": code,
        "shown": shown,
        "file": str(file),
        "package": package,
        "first": "\n".join(map(str, first)),
        "last": "\n".join(map(str, last)),
    }


def _run_in(folder: str | Path) -> str:
    return f"# Run this in {str(folder)!r}.\n" if folder else ""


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
