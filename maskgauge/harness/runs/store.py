"""A run on disk. docs/run-format.md describes every line."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from maskgauge.core.convention import Convention
from maskgauge.core.jsonl import Format, outcome_from_json, outcome_to_json
from maskgauge.core.lesions import Lesions
from maskgauge.core.outcome import Library
from maskgauge.harness.runs.packed import PackedPair
from maskgauge.harness.runs.run import Contour, OwnFunction, Run, SavedCase, Series, of_lesions
from maskgauge.shapes.truth.estimate import TrueValue

RUN = Format(kind="run", version=2)

_HEADER = ("suite", "maskgauge", "platform", "metrics", "contours", "missing")
_SERIES = ("precision", "metrics", "derived")


def save_run(run: Run, path: str | Path) -> Path:
    """Save a run whole, with its masks.

    Parameters
    ----------
    run : Run
        From `run_suite` or `pin`.
    path : str or Path
        A folder, or a ``.jsonl`` file. Only an unedited run is replaced.

    Returns
    -------
    Path
        The file that was written.
    """
    header = {name: getattr(run, name) for name in _HEADER}
    header["contours"] = list(map(asdict, run.contours))
    # Version 2 only adds functions and lesions. A run with neither stays open to older readers.
    added = any(series.function for series in run.series) or any(map(of_lesions, run.metrics))
    form = RUN if added else replace(RUN, version=1)
    return form.write(path, header, _records(run, RUN.file(path).resolve().parent))


def load_run(path: str | Path) -> Run:
    """Open a run that this or any earlier version saved.

    Parameters
    ----------
    path : str or Path
        Its folder, or its ``.jsonl`` file.

    Returns
    -------
    Run
        One that is missing, damaged or of a newer format raises `MaskgaugeError` instead.
    """
    return RUN.read(path, partial(_run, RUN.file(path).resolve().parent))


def _records(run: Run, folder: Path) -> Iterator[Any]:
    for series in run.series:
        function = {}
        if own := series.function:
            file = own.file and Path(os.path.relpath(own.file.resolve(), folder)).as_posix()
            function["function"] = {"target": own.target, "file": file, "calls": dict(own.calls)}
        yield {
            "series": series.name,
            "adapter": series.adapter,
            "distribution": series.library.distribution,
            "library": series.library.to_json(),
            "convention": series.convention.signature,
            **{name: getattr(series, name) for name in _SERIES},
            **({"lesions": str(series.lesions)} if any(map(of_lesions, series.metrics)) else {}),
            **function,
        }
    for case in run.cases:
        yield {"case": case.name, "family": case.family, "traits": dict(case.traits)} | {
            "pair": asdict(case.packed)
        }
        for of, truths in case.truths.items():
            listed = [truths.get(metric) for metric in run.metrics]
            pairs = [each and [float(each.value), each.error] for each in listed]
            yield [case.name, f"truth {of}", *pairs]
        for series in run.series:
            outcomes = (series.outcome(case.name, metric) for metric in series.metrics)
            yield [case.name, series.name, *map(outcome_to_json, outcomes)]


def _run(folder: Path, header: Any, lines: Iterable[Any]) -> Run:
    records = list(lines)
    rows = {(row[0], row[1]): row[2:] for row in records if isinstance(row, list)}
    described = [each for each in records if isinstance(each, dict)]
    truths: dict[str, dict[str, Any]] = {}
    for (case, kind), row in rows.items():
        if kind.startswith(("truth filled", "truth boundary")):
            truths.setdefault(case, {})[kind.removeprefix("truth ")] = row
    cases = tuple(_case(each, header["metrics"], truths) for each in described if "case" in each)
    run = Run(
        cases=cases,
        series=tuple(_series(each, cases, rows, folder) for each in described if "series" in each),
        **_fields(header, _HEADER),
    )
    return replace(run, contours=tuple(Contour(**each) for each in header["contours"]))


def _fields(saved: Any, names: Iterable[str]) -> dict[str, Any]:
    """Return some of a record's values, with tuples for lists."""
    return {key: tuple(it) if isinstance(it := saved[key], list) else it for key in names}


def _case(saved: Any, metrics: list[str], truths: dict[str, Any]) -> SavedCase:
    name, pair = saved["case"], saved["pair"]
    return SavedCase(
        name=name,
        family=saved["family"],
        traits=saved["traits"],
        packed=PackedPair(**_fields(pair, pair)),
        truths={
            of: {
                metric: TrueValue(value=float(truth[0]), error=truth[1])
                for metric, truth in zip(metrics, row, strict=True)
                if truth
            }
            for of, row in truths.get(name, {}).items()
        },
    )


def _series(saved: Any, cases: tuple[SavedCase, ...], rows: dict[Any, Any], folder: Path) -> Series:
    def outcomes(case: SavedCase) -> Any:
        row = map(outcome_from_json, rows[case.name, saved["series"]])
        return dict(zip(saved["metrics"], row, strict=True))

    if own := saved.get("function"):
        own = OwnFunction(**own | {"file": own["file"] and (folder / own["file"]).resolve()})
    return Series(
        function=own,
        adapter=saved["adapter"],
        library=Library(distribution=saved["distribution"], **saved["library"]),
        convention=Convention.parse(saved["convention"]),
        lesions=Lesions.parse(saved.get("lesions")),
        **_fields(saved, _SERIES),
        outcomes={case.name: outcomes(case) for case in cases},
    )
