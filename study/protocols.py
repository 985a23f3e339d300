"""How far the challenges' protocols part on the same real masks, and what each quirk is worth."""

import csv
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import maskgauge as mg
from maskgauge.core.files import write_atomically
from maskgauge.core.signature import signature
from maskgauge.core.table import Cell, Column, Table
from maskgauge.datasets.io.reading import read
from maskgauge.datasets.protocols import Protocol
from maskgauge.datasets.statistics.averaging import method_means
from study.headneck import CREDIT

TITLE = "The challenges' protocols on the same predictions"

# Each protocol's label that takes the value 1, where it names labels.
_AS_ONE_LABEL = {
    "nnunet": None,
    "autopet": None,
    "isles22": None,
    "kits23": "kidney and masses",
    "flare22": "1",
    "topcow24": None,
    "synapse-transunet": "1",
    "brats-2023-gli": "WT",
    "brats-2023-met": "WT",
    "brats-2024-gli": "WT",
}
_QUANTITIES = {
    **dict.fromkeys(["dice", "lesion-dice"], "Dice"),
    **dict.fromkeys(["hd95", "lesion-hd95"], "HD95"),
    **dict.fromkeys(["nsd", "lesion-nsd@1"], "NSD"),
}
_REGIONS = {"WT": [1, 2, 4], "TC": [1, 4], "ET": [4]}
# TotalSegmentator's numbers for FLARE's organs 1 to 13.
_FLARE = (5, 2, 1, 7, 52, 63, 8, 9, 4, 15, 6, 19, 3)
_SETS = {
    "tumours": "three regions of two brain tumours, by five algorithms against their fusion",
    "body": "41 structures of one CT, by TotalSegmentator's fast model against its full one",
    "head and neck": "21 organs of three CT scans, by radiographers against an oncologist",
}
_CREDITS = (
    "Tumours: model outputs from BrainLesion/tutorials (Apache-2.0). Body: model outputs from "
    f"wasserth/TotalSegmentator (Apache-2.0). Head and neck: {CREDIT}"
)
_FIELDS = ("masks", "labels", "protocol", "quirk", "method", "metric", "official", "sound")


def measure(folder: Path) -> None:
    """Save each method's mean under each protocol, and without each quirk that moves it."""
    if "MASKGAUGE_DATA" not in os.environ:
        raise mg.MaskgaugeError("set MASKGAUGE_DATA to the folder that holds the public masks")
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    rows.writerow(_FIELDS)
    for start, result in _scorings(Path(os.environ["MASKGAUGE_DATA"])):
        if result.errors:
            raise mg.MaskgaugeError(result.errors[0])
        for metric in result.scores.settings.metrics:
            for method, means in method_means(result.scores, metric).items():
                rows.writerow([*start, "", method, metric, f"{means.overall:.9g}", ""])
        for one in result.scores.effects:
            values = (f"{value:.9g}" for value in (one.official, one.sound))
            rows.writerow([*start, one.quirk, one.method, one.metric, *values])
    write_atomically(folder / "means.csv", text.getvalue())


def _scorings(data: Path) -> Iterator[tuple[tuple[str, str, str], Any]]:
    tumours: dict[str, dict[str, Any]] = {}
    for path in sorted(data.glob("brats_algos/*/*.nii.gz")):
        tumours.setdefault(path.name.split(".")[0], {})[path.parent.name] = read(path).array
    regions = {
        method: {
            f"{case} {name}": np.isin(array, values)
            for case, array in own.items()
            for name, values in _REGIONS.items()
        }
        for method, own in tumours.items()
    }
    full, fast = (read(data / f"totalseg/example_seg{end}.nii.gz") for end in ("", "_fast"))
    labels = np.unique(full.array)[1:].tolist()
    organs = [{label: one.array == label for label in labels} for one in (full, fast)]
    raters = [data / "headneck" / rater for rater in ("oncologist", "radiographer")]
    sets: dict[str, tuple[Any, Any, Any]] = {
        "tumours": (regions.pop("mav"), regions, None),
        "body": (organs[0], {"fast": organs[1]}, dict.fromkeys(labels, full.spacing)),
        "head and neck": (raters[0], raters[1], None),
    }
    for name, (reference, predictions, spacing) in sets.items():
        spacing = dict.fromkeys(reference, 1.0) if name == "tumours" else spacing
        for protocol, label in _AS_ONE_LABEL.items():
            options: dict[str, Any] = {"protocol": protocol, "labels": label, "spacing": spacing}
            yield (name, "one", protocol), mg.score(reference, predictions, **options)

    # Two quirks belong to particular labels, so they need the challenge's own numbering.
    fusion = tumours.pop("mav")
    own = {"labels": "WT,TC,NETC,SNFH,ET", "map": "4=3", "spacing": dict.fromkeys(fusion, 1.0)}
    result = mg.score(fusion, tumours, protocol="brats-2024-gli", **own)  # type: ignore[arg-type]
    yield ("tumours", "own", "brats-2024-gli"), result
    first, second = (
        np.select([one.array == label for label in _FLARE], list(range(1, 14)))
        for one in (full, fast)
    )
    shared = np.unique(first)[1:].tolist()
    result = mg.score(
        first, {"fast": second}, protocol="flare22", labels=shared, spacing=full.spacing
    )
    yield ("body", "own", "flare22"), result


def _rows(folder: Path) -> list[dict[str, Any]]:
    with (folder / "means.csv").open(encoding="utf-8") as file:
        rows: list[dict[str, Any]] = list(csv.DictReader(file))
    return [row | {key: float(row[key] or "nan") for key in _FIELDS[-2:]} for row in rows]


def _means(folder: Path) -> dict[tuple[str, str, str], dict[str, float]]:
    """Return each method's mean, by set of masks, protocol and quantity."""
    found: dict[tuple[str, str, str], dict[str, float]] = {}
    for row in _rows(folder):
        if row["labels"] == "one" and not row["quirk"] and row["metric"] in _QUANTITIES:
            key = row["masks"], row["protocol"], _QUANTITIES[row["metric"]]
            found.setdefault(key, {})[row["method"]] = row["official"]
    return found


def _signature() -> list[str]:
    named = (Protocol.load(name) for name in _AS_ONE_LABEL)
    return [signature(protocol=p.name, commit=p.commit, maskgauge=mg.__version__) for p in named]


def tables(folder: Path) -> list[Table]:
    """Return the means under each protocol, and the worth of each quirk."""
    means, quantities = _means(folder), ("Dice", "HD95", "NSD")
    apart: list[list[Cell]] = []
    for masks in _SETS:
        for protocol in _AS_ONE_LABEL:
            own = [means.get((masks, protocol, quantity)) for quantity in quantities]
            dice = means[masks, protocol, "Dice"]
            winner = max(dice, key=dice.__getitem__) if len(dice) > 1 else None
            cells = (float(np.mean([*one.values()])) if one else None for one in own)
            apart.append([masks, protocol, *cells, winner])
    return [
        Table(
            label="protocols",
            title="The mean of the same predictions under each protocol",
            columns=[Column(name=name) for name in ("masks", "protocol", *quantities, "best Dice")],
            rows=apart,
            notes=[
                "Each structure is a binary mask, scored as the protocol's first label: the liver "
                "of FLARE (NSD at 5 mm), the kidney of KiTS (1.03 mm) and the whole tumour of "
                "BraTS (lesion-wise; NSD at 1 mm). HD95 is in mm, and in voxels under "
                "synapse-transunet. Means are over the methods too.",
                " ".join(f"{name.capitalize()}: {text}." for name, text in _SETS.items()),
                _CREDITS,
            ],
            signature=_signature(),
        ),
        Table(
            label="quirks",
            title="What each quirk is worth",
            columns=[
                *(Column(name=name) for name in ("protocol", "quirk", "masks", "metric")),
                *(Column(name=name, digits=4) for name in ("official", "without it")),
            ],
            rows=list(_quirks(folder)),
            notes=[
                "The mean of the method that the quirk moves most. A quirk with no metric moved no "
                "mean on these masks. The quirks of FLARE's slices and of SNFH are measured with "
                "the challenge's own labels. Without BraTS's quirk, predicted lesions of 50 voxels "
                "or fewer (2 for metastases) are dropped, which on large voxels can be a whole "
                "organ. The protocols' files describe each quirk.",
                _CREDITS,
            ],
            signature=_signature(),
        ),
    ]


def _quirks(folder: Path) -> Iterator[list[Cell]]:
    rows = sorted(
        _rows(folder), key=lambda row: abs(row["official"] - row["sound"]) if row["quirk"] else 0
    )
    for protocol in _AS_ONE_LABEL:
        for quirk in Protocol.load(protocol).quirks:
            largest = {
                (row["masks"], row["metric"]): [row["official"], row["sound"]]
                for row in rows
                if (row["protocol"], row["quirk"]) == (protocol, quirk)
            }
            for key in sorted(largest):
                yield [protocol, quirk, *key, *largest[key]]
            if not largest:
                yield [protocol, quirk, "all", None, None, None]


def findings(folder: Path) -> list[str]:
    """Return how far the protocols part on each set of masks, and on the winner."""
    means, sentences = _means(folder), []
    for masks in _SETS:
        spans = []
        for quantity, digits in (("Dice", 3), ("HD95", 1)):
            own = {
                protocol: float(np.mean([*values.values()]))
                for (name, protocol, what), values in means.items()
                if (name, what) == (masks, quantity)
            }
            low, high = (
                f"{own[end]:.{digits}f} ({end})"
                for end in sorted(own, key=own.__getitem__)[:: len(own) - 1]
            )
            spans.append(f"{quantity} from {low} to {high}")
        sentences.append(f"On the {masks}, the protocol moves the mean {', and '.join(spans)}.")
    dice = (values for key, values in means.items() if key[::2] == ("tumours", "Dice"))
    winners = sorted({max(values, key=values.__getitem__) for values in dice})
    best = (
        f"{len(winners)} have the best Dice under some protocol"
        if winners[1:]
        else "one is best throughout"
    )
    return [*sentences, f"Of the five algorithms on the tumours, {best}: {', '.join(winners)}."]
