"""Each library's convention and faults, from an audit, and its agreement with maskgauge."""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

import maskgauge as mg
from maskgauge.adapters import reference
from maskgauge.adapters.faults import DEPARTURES, KNOWN_FAULTS
from maskgauge.adapters.table import ANY_METRIC, BUILT_IN, REFERENCE, Adapter
from maskgauge.core.agreement import TOLERANCES
from maskgauge.core.files import write_atomically
from maskgauge.core.kinds import KINDS, LESION_WISE, kinds_of
from maskgauge.core.outcome import Outcome
from maskgauge.core.table import Cell, Column, Table
from maskgauge.harness.audit import probes
from maskgauge.harness.audit.auditing import audit_in, offered
from maskgauge.harness.audit.result import Finding
from maskgauge.harness.definitions import Definition
from maskgauge.harness.runs.pool import ONE_THREAD
from maskgauge.harness.workers.client import Worker

TITLE = "Each library's convention, and its faults"
SEEDS = range(32)

_FILE = "audits.json"
_FIELDS = ("points", "edge", "weights", "percentile", "directions", "nsd")
_AVERAGES = ("assd", "masd", "mhd", "asd")
_AGREEMENTS = ("equal", "tie", "slab", "listed fault", "different")
# The inputs on which a listed fault of each kind accounts for a wrong value.
_AFFECTED: dict[str, Callable[[mg.MaskPair], Any]] = {
    "dtype": lambda pair: pair.reference.dtype == bool,
    "non-square": lambda pair: len(set(pair.reference.shape)) > 1,
    "spacing-ignored": lambda pair: set(pair.spacing) != {1},
    "range": lambda pair: pair.reference.all(),
    "crash": lambda pair: pair.reference.all(),
    "spacing-reversed": lambda pair: pair.spacing != pair.spacing[::-1],
    "outside": lambda pair: True,
    "formula": lambda pair: pair.reference.ndim == 2,
    "value": lambda pair: on_edge(pair),
}


def on_edge(pair: mg.MaskPair) -> bool:
    """Whether either mask touches the image's edge."""
    mask = np.logical_or(pair.reference, pair.prediction)
    return bool(mask.sum() > mask[(slice(1, -1),) * mask.ndim].sum())


def random_pair(seed: int) -> mg.MaskPair:
    """Overlapping blobs with holes. By turns 2D or 3D, uneven, oblong, on the edge, and uint8."""
    rng = np.random.RandomState(seed)  # its stream is frozen
    flat, uneven, oblong, on_edge, as_bytes = (seed >> bit & 1 for bit in range(5))
    ndim, side = (2, 22) if flat else (3, 9)
    shape = side + oblong * rng.permutation(ndim) * 3
    fields = ndimage.gaussian_filter(rng.normal(size=(3, *shape)), (0, *[1.3] * ndim))
    masks = [(fields[0] + 0.6 * field > 0) ^ (rng.random(shape) < 0.02) for field in fields[1:]]
    masks = [np.pad(mask, 1 - on_edge).astype("uint8" if as_bytes else bool) for mask in masks]
    return mg.MaskPair.of(masks[0], masks[1], rng.uniform(0.3, 3, ndim) if uneven else None)


def asked(row: Adapter) -> list[mg.Metric]:
    """Return each metric of `row`, with two percentiles and two tolerances where it takes any."""
    others = (mg.Metric.parse(it.replace("@N", "@1.37")) for it in row.metrics if _is_other(it))
    return list(dict.fromkeys([*offered(row, 95, 1.37), *offered(row, 40, 2.61), *others]))


def _is_other(name: str) -> bool:
    """Whether a row's metric is one that audits leave out: neither a distance nor an overlap."""
    kind = name.partition("@")[0].replace("hd95", "hd")
    return kind in KINDS | LESION_WISE and kind not in (*kinds_of("distance"), *kinds_of("overlap"))


def agreements(worker: Worker, pair: mg.MaskPair) -> Iterator[tuple[str, str]]:
    """Yield each metric that the library takes on `pair`, and one of `_AGREEMENTS`."""
    row = worker.adapter
    exact = reference.calls(pair.reference, pair.prediction, pair.spacing)[ANY_METRIC]
    for name, got in worker.measure(pair, asked(row)).items():
        if got.status == "unsupported" or (pair.reference.dtype != bool and "bool" in got.reason):
            continue
        expected = exact(name, str(row.convention), str(row.lesions))
        if math.isclose(got.value, expected, rel_tol=TOLERANCES[row.precision]):
            yield name, "equal"
        elif not math.isnan(expected):
            definition = Definition(metric=mg.Metric.parse(name), convention=row.convention)
            yield name, _explained(row, definition, pair, got.value)


def _explained(row: Adapter, definition: Definition, pair: mg.MaskPair, got: float) -> str:
    if row.name == "pymia" and len(pair.spacing) == 2 and definition.metric.needs_convention:
        slab = replace(definition, slab=True)
        return "slab" if slab.gives(got, pair, TOLERANCES[row.precision]) else "different"
    weighted = row.convention.weights == "size" and definition.metric.kind == "hd"
    if weighted and definition.gives(got, pair, TOLERANCES[row.precision]):
        return "tie"
    listed = any(
        fault.adapter == row.name and str(definition.metric) in fault.metrics
        for fault in (*KNOWN_FAULTS, *DEPARTURES)
        if fault.kind in _AFFECTED and _AFFECTED[fault.kind](pair)
    )
    return "listed fault" if listed else "different"


def measure(folder: Path) -> None:
    """Audit every library, and compare it with maskgauge on random masks."""
    found = [_measured(row) for row in BUILT_IN if row != REFERENCE]
    write_atomically(folder / _FILE, json.dumps(found, indent=1) + "\n")


def _measured(row: Adapter) -> dict[str, Any]:
    with Worker(row, variables=ONE_THREAD) as worker:
        audit = audit_in(worker)
        counts = Counter(it for seed in SEEDS for _, it in agreements(worker, random_pair(seed)))
        distances = [each for each in audit.namings if each.metric.needs_convention]
        first, ndim = distances[0].metric, distances[0].ndims[0]
        one, _, both, *_ = probes.misses(ndim)
        empty = [worker.measure(pair, [first])[str(first)] for pair in (one, both)]
    return {
        "adapter": row.name,
        "library": row.distribution,
        "version": audit.library.version,
        "signature": audit.signature,
        "convention": audit.convention,
        "declared": row.convention in audit.candidates,
        "dimensions": sorted({ndim for each in distances for ndim in each.ndims}),
        "formulas": list(dict.fromkeys(it.nearest.formula for it in distances if it.fits)),
        "empty": {"metric": str(first), "one": _said(empty[0]), "both": _said(empty[1])},
        "agreements": {each: counts[each] for each in _AGREEMENTS},
        "faults": [_saved(each) | {"snippet": each.snippet.split("\n")} for each in audit.faults],
        "notes": [_saved(each) for each in audit.notes],
        "gone": [each.kind for each in audit.gone],
    }


def _said(outcome: Outcome) -> str:
    """Four digits and no error's message, so that the text is the same on every machine."""
    return f"{outcome.value:.4g}" if outcome.finite else str(outcome)


def _saved(finding: Finding) -> dict[str, Any]:
    plain, expected = finding.to_json(), finding.expected
    return {
        **{key: plain[key] for key in ("verdict", "kind", "summary", "metrics", "known")},
        "got": _said(finding.got),
        "expected": expected if isinstance(expected, str) else _said(Outcome(value=expected)),
    }


def _load(folder: Path) -> list[dict[str, Any]]:
    return list(json.loads((folder / _FILE).read_bytes()))


def tables(folder: Path) -> list[Table]:
    """Return the conventions, the conformance, and each fault."""
    audits = _load(folder)

    def table(
        label: str, title: str, names: list[str], rows: list[list[Cell]], *notes: str
    ) -> Table:
        return Table(
            label=label,
            title=title,
            columns=[Column(name=name) for name in names],
            rows=rows,
            notes=notes,
            signature=[each["signature"] for each in audits],
        )

    return [
        table(
            "conventions",
            "The convention of each library, named from its behaviour",
            ["adapter", "version", "takes", *_FIELDS, "averages", "one empty", "both empty"],
            list(map(_convention, audits)),
            "A dash marks a choice that none of the library's metrics makes. Distances are "
            "Euclidean in all. The last two columns are of hd, or of the one distance offered.",
        ),
        table(
            "conformance",
            "Each library against maskgauge under its declared convention",
            ["adapter", "version", *_AGREEMENTS, "faults", "traps"],
            list(map(_conformance, audits)),
            f"Counts of values on {len(SEEDS)} random pairs: 2D and 3D, anisotropic, non-square "
            "and on the edge. Equal is within 1e-9 relative, or 1e-5 for float32. A tie is a sum "
            "of weights that lies on the percentile. Slab is equal once a 2D image is taken as a "
            "volume one voxel thick.",
            "Faults and traps come from the audit's own inputs. A trap is no fault.",
            *(
                f"Also counted as listed, {' '.join(it.metrics)} in {it.adapter}: {it.cause}"
                for it in DEPARTURES
            ),
            *(
                f"{it['adapter']} no longer shows: {', '.join(it['gone'])}."
                for it in audits
                if it["gone"]
            ),
        ),
        table(
            "faults",
            "The faults that the audit's rules found",
            ["adapter", "version", "metrics", "fault", "got", "expected", "cause"],
            [
                [
                    *(each["adapter"], each["version"], " ".join(fault["metrics"])),
                    *(fault["summary"], fault["got"], fault["expected"]),
                    fault["known"] or "Not yet traced.",
                ]
                for each in audits
                for fault in each["faults"]
            ],
            "The values are of the first metric on a shrunk input. maskgauge audit ADAPTER prints "
            "a script that repeats each. The causes come from the libraries' source, or from the "
            "error's message where they are compiled.",
        ),
    ]


def _convention(audit: dict[str, Any]) -> list[Cell]:
    found = audit["convention"] or {"points": "none known"}
    if found["points"] not in ("face-border", "full-border"):
        found = found | {"edge": None}
    kinds = dict.fromkeys(formula.partition(":")[0] for formula in audit["formulas"])
    return [
        *(audit["adapter"], audit["version"], " ".join(f"{n}D" for n in audit["dimensions"])),
        *map(found.get, _FIELDS),
        " ".join(kind for kind in kinds if kind in _AVERAGES) or None,
        *(audit["empty"]["one"], audit["empty"]["both"]),
    ]


def _conformance(audit: dict[str, Any]) -> list[Cell]:
    traps = [each for each in audit["notes"] if each["verdict"] == "trap"]
    return [
        *(audit["adapter"], audit["version"], *audit["agreements"].values()),
        *(", ".join(it["kind"] for it in some) or None for some in (audit["faults"], traps)),
    ]


def findings(folder: Path) -> list[str]:
    audits = _load(folder)

    def libraries(has: Callable[[dict[str, Any]], Any]) -> list[str]:
        return list(dict.fromkeys(each["library"] for each in audits if has(each)))

    percentiles = [it for it in audits if it["convention"] and it["convention"]["percentile"]]
    distinct = {tuple(each["convention"][field] for field in _FIELDS[:-1]) for each in percentiles}
    counts = sum((Counter(each["agreements"]) for each in audits), Counter[str]())
    lucky = libraries(lambda each: any(fault["kind"] == "miss" for fault in each["faults"]))
    return [
        f"Of {len(audits)} ways to call {len(libraries(bool))} libraries, "
        f"{sum(each['declared'] for each in audits)} behave as their declared convention. The "
        f"{len(libraries(percentiles.__contains__))} libraries that offer HD95 define it in "
        f"{len(distinct)} ways.",
        f"Of {counts.total():,} values on random masks, {counts['equal']:,} equal maskgauge's, "
        f"{counts['tie']} are rounding ties, {counts['slab']} take an image for a slab, "
        f"{counts['listed fault']} come from a listed fault and {counts['different']} are "
        "unexplained.",
        f"The audit finds {sum(len(each['faults']) for each in audits)} faults in "
        f"{len(libraries(lambda each: each['faults']))} libraries. An empty mask can score well "
        f"in {len(lucky)}: {', '.join(lucky) or 'none'}.",
    ]
