"""A run on disk. docs/run-format.md describes every line."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from maskgauge.core.convention import Convention
from maskgauge.core.jsonl import Format, number_to_json, outcome_from_json, outcome_to_json
from maskgauge.core.outcome import Library
from maskgauge.harness.runs.packed import PackedPair
from maskgauge.harness.runs.run import Contour, Run, SavedCase, Series
from maskgauge.shapes.truth.estimate import TrueValue

RUN = Format(kind="run", version=1)


def save_run(run: Run, path: str | Path) -> Path:
    """Write `run` into the folder `path`, and return the file. Only an earlier run is replaced."""
    header = {
        "suite": run.suite,
        "maskgauge": run.maskgauge,
        "platform": run.platform,
        "metrics": run.metrics,
        "contours": list(map(asdict, run.contours)),
        "missing": run.missing,
    }
    return RUN.write(path, header, _records(run))


def load_run(path: str | Path) -> Run:
    """Return the run that is saved in the folder `path`.

    Raises
    ------
    MaskgaugeError
        If there is none, or it is damaged, truncated or of a newer format.
    """
    return RUN.read(path, _run)


def _records(run: Run) -> Iterator[Any]:
    for series in run.series:
        yield {
            "series": series.name,
            "adapter": series.adapter,
            "distribution": series.library.distribution,
            "library": series.library.to_json(),
            "convention": series.convention.signature,
            "precision": series.precision,
            "metrics": series.metrics,
            "derived": series.derived,
        }
    for case in run.cases:
        yield {"case": case.name, "family": case.family, "traits": dict(case.traits)} | {
            "pair": asdict(case.packed)
        }
        for of, truths in case.truths.items():
            listed = [truths.get(metric) for metric in run.metrics]
            pairs = [each and [number_to_json(each.value), each.error] for each in listed]
            yield [case.name, f"truth {of}", *pairs]
        for series in run.series:
            outcomes = (series.outcome(case.name, metric) for metric in series.metrics)
            yield [case.name, series.name, *map(outcome_to_json, outcomes)]


def _run(header: Any, records: list[Any]) -> Run:
    rows = {(row[0], row[1]): row[2:] for row in records if isinstance(row, list)}
    described = [each for each in records if isinstance(each, dict)]
    cases = tuple(_case(each, header["metrics"], rows) for each in described if "case" in each)
    return Run(
        suite=header["suite"],
        maskgauge=header["maskgauge"],
        platform=header["platform"],
        metrics=tuple(header["metrics"]),
        cases=cases,
        series=tuple(_series(each, cases, rows) for each in described if "series" in each),
        contours=tuple(Contour(**each) for each in header["contours"]),
        missing=header["missing"],
    )


def _case(saved: Any, metrics: list[str], rows: dict[Any, Any]) -> SavedCase:
    name, pair = saved["case"], saved["pair"]
    return SavedCase(
        name=name,
        family=saved["family"],
        traits=saved["traits"],
        packed=PackedPair(
            digest=pair["digest"],
            shape=tuple(pair["shape"]),
            spacing=tuple(pair["spacing"]),
            dtypes=tuple(pair["dtypes"]),
            masks=tuple(pair["masks"]),
        ),
        truths={
            of: {
                metric: TrueValue(value=float(truth[0]), error=truth[1])
                for metric, truth in zip(metrics, rows[name, f"truth {of}"], strict=True)
                if truth
            }
            for of in ("filled", "boundary")
            if (name, f"truth {of}") in rows
        },
    )


def _series(saved: Any, cases: tuple[SavedCase, ...], rows: dict[Any, Any]) -> Series:
    def outcomes(case: SavedCase) -> Any:
        row = map(outcome_from_json, rows[case.name, saved["series"]])
        return dict(zip(saved["metrics"], row, strict=True))

    return Series(
        adapter=saved["adapter"],
        library=Library(distribution=saved["distribution"], **saved["library"]),
        convention=Convention.parse(saved["convention"]),
        precision=saved["precision"],
        metrics=tuple(saved["metrics"]),
        derived=tuple(saved["derived"]),
        outcomes={case.name: outcomes(case) for case in cases},
    )
