"""What to measure: libraries by name, the user's own functions, and those of a saved run."""

import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from maskgauge.adapters import table
from maskgauge.adapters.table import REFERENCE, Adapter
from maskgauge.core.errors import InputError, MaskgaugeError, unknown
from maskgauge.core.metric import Metric
from maskgauge.harness.functions.rows import calls_of, function_adapter, names_function
from maskgauge.harness.runs.pool import Job
from maskgauge.harness.runs.run import OwnFunction, Run, Series, shown

Choice = str | Adapter | Callable[..., Any]
Adapters = Choice | Iterable[Choice]
Call = str | Mapping[str, str] | None


def listed(given: Any) -> list[Any]:
    """Return an argument that may be none, one or several as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str) and not callable(given):
        return list(given)
    return [] if given is None else [given]


def by_name(adapters: Adapters | None) -> dict[str, Choice]:
    """Return each adapter's row and each function once, under the name of its series."""
    found: dict[str, Choice] = {}
    for each in listed(adapters):
        if not (callable(each) or isinstance(each, str | Adapter)):
            raise InputError(f"an adapter is a name or a function, not a {type(each).__name__}")
        if isinstance(each, Adapter) or not names_function(each):
            found[table.adapter(each).name] = table.adapter(each)
        elif each not in found.values():
            name = each if isinstance(each, str) else getattr(each, "__name__", "function")
            while name in found or name in table.adapters() or name == shown(REFERENCE.name):
                name += "'"
            found[name] = each
    if not found and adapters is not None:
        raise InputError("no adapter was asked for")
    return found


def new_jobs(
    adapters: Adapters | None,
    metrics: Sequence[str] | None,
    *,
    call: Call = None,
    python: str | Path | None = None,
    ndim: int | None = None,
    dtype: str | None = None,
) -> list[Job]:
    """Return a job for each of `adapters`, or else for each Python library with no side install."""
    chosen = by_name(adapters)
    _check_call(call, chosen.values())
    if not chosen:
        usual: dict[str, Adapter] = {}
        for row in table.adapters().values():
            offers = metrics is None or any(row.call(Metric.parse(name)) for name in metrics)
            if offers and row.import_name and not row.side_install:
                usual.setdefault(row.distribution, row)
        return [Job(adapter=row, python=python, optional=True) for row in usual.values()]
    return [
        Job(adapter=each, python=python)
        if isinstance(each, Adapter)
        else _function_job(name, each, metrics, call, python, ndim, dtype)
        for name, each in chosen.items()
    ]


def saved_jobs(
    run: Run,
    adapters: Adapters | None,
    *,
    call: Call = None,
    python: str | Path | None = None,
    by_trial: bool = False,
) -> list[Job]:
    """Return the jobs that measure `run` again. A function is called as it was then.

    A function among `adapters` that the run does not have stands for one that has moved or been
    renamed. Its call is worked out anew, as is any function's with `by_trial`.
    """
    saved = {series.adapter: series for series in run.series}
    chosen = by_name(adapters) or {
        name: name if series.function else table.adapter(name) for name, series in saved.items()
    }
    _check_call(call, chosen.values())
    jobs: dict[str, Job] = {}
    dtype = np.dtype(run.cases[0].packed.dtypes[0]).name
    for name, each in chosen.items():
        if isinstance(each, Adapter):
            if name not in saved:
                raise unknown("adapter of this run", shown(name), map(shown, saved))
            ours = [(it.convention, it.lesions) for it in run.series if it.is_reference]
            own = Job(
                adapter=each,
                conventions=[convention for convention, lesions in ours if lesions == each.lesions],
                lesions=[both for both in ours if both[1] != each.lesions],
            )
            jobs[name] = own if each == REFERENCE else Job(adapter=each, python=python)
            continue
        series = _replaced(name, {it: saved[it] for it in saved.keys() - jobs.keys()}, chosen)
        assert series.function
        here = each if adapters is not None and _is_here(each) else None
        target = here or (_found_again(series) if name == series.adapter else each)
        same = _last_name(name) == _last_name(series.adapter) and not by_trial
        how = call or (series.function.calls if same else None)
        job = _function_job(
            series.adapter, target, series.metrics, how, python, dimension(run), dtype
        )
        jobs[series.adapter] = job
    return list(jobs.values())


def dimension(run: Run) -> int | None:
    """Return 2 or 3, if all the masks of `run` have that many axes."""
    first, *others = {len(case.packed.shape) for case in run.cases}
    return None if others else first


def _check_call(call: Call, chosen: Iterable[Choice]) -> None:
    count = sum(not isinstance(each, Adapter) for each in chosen)
    if call and count != 1:
        raise InputError(f"a call describes one function, but {count} are among the adapters")


def _function_job(
    name: str,
    target: Any,
    metrics: Sequence[str] | None,
    call: Call,
    python: str | Path | None,
    ndim: int | None,
    dtype: str | None,
) -> Job:
    row = function_adapter(target, metrics, call, python=python, ndim=ndim, dtype=dtype)
    text = target if isinstance(target, str) else _defined_in(target)
    source = text.rpartition(":")[0]
    file = Path(source).expanduser().absolute() if source.endswith(".py") else None
    function = OwnFunction(target=text, file=file, calls=calls_of(row))
    return Job(adapter=replace(row, name=name, distribution=name), python=python, function=function)


def _defined_in(function: Callable[..., Any]) -> str:
    """Return the text by which another process finds `function`, or none if it has no name."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    name, file = getattr(function, "__name__", ""), getattr(module, "__file__", None)
    if not (module and file and inspect.getattr_static(module, name, None) is function):
        return ""
    if {"site-packages", "dist-packages"} & set(Path(file).parts) or not file.endswith(".py"):
        return f"{module.__name__}:{name}"
    return f"{os.path.relpath(file)}:{name}"


def _replaced(name: str, saved: Mapping[str, Series], chosen: Mapping[str, Choice]) -> Series:
    """Return the saved function of this name, or the one that it can only be meant for."""
    functions = {each: series for each, series in saved.items() if series.function}
    if name in functions:
        return functions[name]
    left = [each for each in functions if each not in chosen]
    alike = [each for each in left if _last_name(each) == _last_name(name)]
    alike = alike or [each for each in left if _last_name(each) not in map(_last_name, chosen)]
    if len(alike) != 1:
        raise InputError(
            f"cannot tell which function of this run {name} stands for: "
            + (f"name each of {', '.join(sorted(functions))}" if functions else "it has none")
        )
    return functions[alike[0]]


def _found_again(series: Series) -> str:
    """Look for a saved function from this folder, and where it lay as seen from the run."""
    assert series.function
    target, file = series.function.target, series.function.file
    if not target:
        raise MaskgaugeError(
            f"{series.adapter} was defined in no file under that name, so it cannot be found "
            "again: pass the function itself as adapters="
        )
    if file is None:
        return target
    source, _, name = target.rpartition(":")
    places = {it.read_bytes(): it for it in (file, Path(source).expanduser()) if it.is_file()}
    if len(places) != 1:
        trouble = f"{file} and {Path(source).absolute()} differ" if places else f"{source} is gone"
        raise MaskgaugeError(f"{trouble}: name the file with --adapters FILE.py:{name}")
    (place,) = places.values()
    return f"{file if file.is_file() else place}:{name}"


def _is_here(target: Any) -> bool:
    return callable(target) or Path(target.rpartition(":")[0]).expanduser().is_file()


def _last_name(name: str) -> str:
    return name.rpartition(":")[2]
