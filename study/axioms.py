"""Which metric keeps which axiom, by a search for counterexamples from the smallest up."""

import json
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import maskgauge as mg
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Cell, Column, Table
from study.laws import AXIOMS, INVARIANCES, Gauge, Law, Trial, triangle

TITLE = "Which metric keeps which axiom"
METRICS = [
    *("hd", "hd95", "phd@0.8", "mhd", "masd", "assd", "ahd", "rmse", "mse", "hd:from-ref"),
    *("nsd@1", "dice", "iou", "specificity"),
]
CONVENTIONS = ["skimage", "monai", "segmetrics", "mikan", "deepmind", "meshmetrics", "subvoxel"]
LAWS = {**AXIOMS, **INVARIANCES}

_LONGEST_LINE = 30
_RANDOM_TRIALS = 300
_FILE = "verdicts.jsonl"


def strips(width: int) -> Iterator[Trial]:
    """Yield every triple of masks on a short row of pixels, fewest points first, then two lines."""
    rows = [np.array([row[::-1]]) for row in product([False, True], repeat=width)][1:]
    for masks in sorted(product(rows, repeat=3), key=lambda masks: np.sum(masks)):
        yield Trial(masks=masks, spacing=(1.0, 1.0))
    for length in range(width + 1, _LONGEST_LINE + 1):
        line = np.ones((1, length), bool)
        yield Trial(masks=[line, line & (np.arange(length) < length - 1), line], spacing=(1.0, 1.0))


def blocks() -> Iterator[Trial]:
    """Yield squares and cubes, with a hole and then in line, and then random masks."""
    for ndim, side in product((2, 3), (3, 5)):
        whole = np.pad(np.ones((side,) * ndim, bool), 1)
        holed = whole.copy()
        holed[(side // 2 + 1,) * ndim] = False
        yield Trial(masks=[whole, holed, whole], spacing=(1.0,) * ndim)
    for ndim, gap in product((2, 3), (1, 2, 4)):  # where the triangle inequality is tight
        whole = np.ones((3,) * ndim, bool)
        for step in ([gap, 0, 0][:ndim], [gap] * ndim):
            moved = [np.pad(whole, [(n * s + 1, (2 - n) * s + 1) for s in step]) for n in range(3)]
            yield Trial(masks=moved, spacing=(1.0,) * ndim)
    draw = random.Random(0).random  # the one method that is promised to repeat in every Python
    for ndim, _ in product((2, 3), range(_RANDOM_TRIALS)):
        shape = [3 + int(4 * draw()) for _ in range(ndim)]
        masks = [np.reshape([draw() for _ in range(int(np.prod(shape)))], shape) for _ in range(3)]
        # The least value is foreground and the greatest is not.
        masks = [mask <= mask.min() + 0.9 * draw() * np.ptp(mask) for mask in masks]
        yield Trial(masks=masks, spacing=tuple(0.5 + int(6 * draw()) / 2 for _ in shape))


def reference_gauge(metrics: Sequence[str], convention: str | mg.Convention) -> Gauge:
    """Return maskgauge as a gauge, which measures each pair once."""
    known: dict[tuple[Any, ...], list[float]] = {}

    def values(pair: mg.MaskPair, asked: Sequence[mg.Metric]) -> list[float]:
        key = pair.digest(), *asked
        if key not in known:
            masks = pair.reference, pair.prediction
            found = mg.measure(*masks, asked, convention=convention, spacing=pair.spacing)
            known[key] = [found[metric] for metric in asked]
        return known[key]

    return Gauge(metrics=[mg.Metric.parse(name) for name in metrics], measure=values)


def counterexamples(gauge: Gauge, law: Law, trials: Sequence[Trial]) -> dict[str, Trial]:
    """Return, for each metric that breaks the law, the first trial on which it does."""
    first: dict[str, Trial] = {}
    if law is not triangle:  # no other law reads the third mask
        trials = list({trial.pair().digest(): trial for trial in trials}.values())
    for trial in trials:
        for index in np.flatnonzero(law(gauge, trial)):
            first.setdefault(str(gauge.metrics[index]), trial)
    return first


def measure(folder: Path) -> None:
    """Try every metric on filled masks, and every convention with ``hd`` and ``assd``."""
    lines, wide, narrow = [], [*strips(5), *blocks()], [*strips(3), *blocks()]
    jobs = [("metrics", "skimage", METRICS, wide)]
    jobs += [("conventions", name, ["hd", "assd"], narrow) for name in CONVENTIONS]
    for part, convention, metrics, trials in jobs:
        gauge = reference_gauge(metrics, convention)
        for name, law in LAWS.items():
            broken = counterexamples(gauge, law, trials)
            for metric in metrics:
                verdict: dict[str, Any] = {"part": part, "convention": convention, "metric": metric}
                verdict |= {"law": name, "trials": len(trials), "broken": metric in broken}
                if metric in broken:
                    verdict |= _spelled(broken[metric], metric, convention)
                lines.append(json.dumps(verdict) + "\n")
    write_atomically(folder / _FILE, "".join(lines))


def _spelled(trial: Trial, metric: str, convention: str) -> dict[str, Any]:
    gauge = reference_gauge([metric], convention)
    ends = {"AB": (0, 1), "BA": (1, 0), "BC": (1, 2), "AC": (0, 2)}
    return {
        "shape": trial.masks[0].shape,
        "spacing": trial.spacing,
        "masks": [
            "/".join(map("".join, np.where(mask, "1", "0").reshape(-1, mask.shape[-1])))
            for mask in trial.masks
        ],
        "values": {name: round(gauge(trial.pair(*pair))[0], 9) for name, pair in ends.items()},
    }


def _verdicts(folder: Path, part: str) -> list[dict[str, Any]]:
    verdicts = map(json.loads, (folder / _FILE).read_text().splitlines())
    return [verdict for verdict in verdicts if verdict["part"] == part]


def _name(metric: str) -> str:
    return f"1 - {metric}" if mg.Metric.parse(metric).best else metric


def _signature(convention: str) -> str:
    return f"convention={convention} {mg.PRESETS[convention]} maskgauge={mg.__version__}"


def tables(folder: Path) -> list[Table]:
    """Return the verdicts by metric and by convention, and the smallest counterexamples."""
    metrics, conventions = _verdicts(folder, "metrics"), _verdicts(folder, "conventions")
    return [
        _grid(metrics, "axioms", "The axioms that each metric keeps, on filled masks", ["metric"]),
        _smallest([each for each in metrics if each["broken"] and each["law"] in AXIOMS]),
        _grid(
            conventions,
            "axioms-conventions",
            "The axioms that each convention keeps, as a distance between masks",
            ["convention", "metric"],
        ),
    ]


def _grid(verdicts: list[dict[str, Any]], label: str, title: str, keys: list[str]) -> Table:
    rows: dict[tuple[str, ...], list[Cell]] = {}
    for verdict in verdicts:
        named = verdict | {"metric": _name(verdict["metric"])}
        key = tuple(named[name] for name in keys)
        rows.setdefault(key, [*key]).append("no" if verdict["broken"] else "yes")
    return Table(
        label=label,
        title=title,
        columns=[Column(name=name) for name in (*keys, *LAWS)],
        rows=list(rows.values()),
        notes=[
            f"A no has a counterexample. A yes had none in {verdicts[0]['trials']:,} triples of "
            "non-empty masks, which is no proof. Identity is 0 from a mask to itself, and to no "
            "other. Scaling is with the spacing, and with nsd's tolerance alongside."
        ],
        signature=[*dict.fromkeys(_signature(verdict["convention"]) for verdict in verdicts)],
    )


def _smallest(verdicts: list[dict[str, Any]]) -> Table:
    return Table(
        label="axioms-counterexamples",
        title="The smallest counterexamples found",
        columns=[Column(name=name) for name in ("metric", "axiom", "A", "B", "C", "distances")],
        rows=[_example(verdict) for verdict in verdicts],
        notes=["A 1 is a foreground pixel, and a slash ends a row."],
        signature=[_signature(verdicts[0]["convention"])],
    )


def _example(verdict: Mapping[str, Any]) -> list[Cell]:
    law, (a, b, c) = verdict["law"], verdict["masks"]
    shown = {"triangle": "AC {AC:.3g} > AB {AB:.3g} + BC {BC:.3g}", "identity": "AB {AB:.3g}"}
    distances = shown.get(law, "AB {AB:.3g}, BA {BA:.3g}").format(**verdict["values"])
    return [_name(verdict["metric"]), law, a, b, c if law == "triangle" else None, distances]


def findings(folder: Path) -> list[str]:
    """Return who keeps everything, and who breaks identity and the triangle inequality."""
    metrics, conventions = _verdicts(folder, "metrics"), _verdicts(folder, "conventions")

    def breaking(*laws: str) -> list[str]:
        found = {each["metric"] for each in metrics if each["broken"] and each["law"] in laws}
        return [_name(metric) for metric in METRICS if metric in found]

    def under(metric: str, *laws: str) -> str:
        broken = [each for each in conventions if each["broken"] and each["metric"] == metric]
        names = dict.fromkeys(each["convention"] for each in broken if each["law"] in laws)
        return ", ".join(names) or "no convention"

    sound = [name for name in map(_name, METRICS) if name not in breaking(*AXIOMS)]
    return [
        f"Of {len(METRICS)} metrics on filled masks, these keep all four axioms of a distance: "
        f"{', '.join(sound)}.",
        f"The triangle inequality fails for {', '.join(breaking('triangle'))}.",
        f"Even hd is 0 for two different masks under {under('hd', 'identity')}.",
        f"Padding the image changes hd under {under('hd', 'padding')}, and flipping it changes "
        f"assd under {under('assd', 'flips')}.",
    ]
