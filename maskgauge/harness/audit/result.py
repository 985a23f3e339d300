"""What an audit found."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from maskgauge._version import __version__
from maskgauge.adapters.faults import KnownFault
from maskgauge.adapters.table import REFERENCE, Adapter, adapters
from maskgauge.core.convention import CHOICES, Convention
from maskgauge.core.outcome import Library, Outcome
from maskgauge.core.pair import MaskPair
from maskgauge.core.signature import signature
from maskgauge.core.table import Column, Table, Tabular
from maskgauge.harness.audit.naming import Naming
from maskgauge.harness.audit.trial import Verdict
from maskgauge.harness.definitions import conventions
from maskgauge.harness.functions.rows import calls_of
from maskgauge.harness.snippet import spelled

KINDS = {
    "miss": "an empty mask scores well",
    "crash-empty": "it fails on an empty mask, with an error that it does not raise on purpose",
    "crash": "it fails on valid masks, with an error that it does not raise on purpose",
    "abort": "it brings its process down",
    "hang": "it gives no answer",
    "spacing-ignored": "the spacing is ignored",
    "spacing-reversed": "the spacing is read in reverse order",
    "spacing": "the value is wrong when the spacing is not 1",
    "padding": "the value changes when background is added round the masks",
    "non-square": "the value changes when the image is not square",
    "flip": "the value changes when both masks are flipped",
    "transposition": "the value changes when both masks are transposed",
    "dtype": "the value changes with the masks' dtype",
    "asymmetry": "the value changes when the masks swap places",
    "identity": "identical masks do not score as perfect",
    "blind": "masks that every convention tells apart score as perfect",
    "outside": "the value lies far outside what any convention of this metric gives",
    "percentile": "the percentile is passed as a fraction",
    "range": "the value is impossible in an image of this size",
    "value": "the value departs from the definition that it follows elsewhere",
    "mutation": "it changes the masks that it is given",
    "unrepeatable": "the same masks give another value when asked again",
    "labels": "masks stored as 0/255 give another value",
    "thin": "an image stored as a volume of one slice gives another value",
    "nan": "an empty mask gives NaN, which a mean that skips NaN drops",
    "full": "a mask that fills the image gives NaN, which a mean that skips NaN drops",
    "undefined": "it fails where the metric has no value",
    "disjoint": "masks that share no voxel score as if one were empty",
    "penalty": "an empty mask gets a penalty of its own",
    "formula": "it computes another formula than its name says",
    "voxels": "it takes no spacing, so it measures in voxels and not in millimetres",
    "slab": "a 2D image is measured as a volume one voxel thick",
    "unknown": "no known definition gives its values; the expected one is the nearest's",
    "tie": "a rank or a distance that lies on its threshold rounds to the other side",
    "unasked": "it hung or died so often that some rules were not tried",
}
_REFUSED = {
    "2D": "2D masks",
    "3D": "3D masks",
    "empty": "an empty mask",
    "disjoint": "masks that share no voxel",
    "spacing": "some spacings",
    "non-square": "an image that is not square",
    "dtype": "some dtypes",
    "labels": "masks stored as 0/255",
    "thin": "a volume of one slice",
    "other": "some masks",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that an audit saw, with an example.

    Attributes
    ----------
    kind
        A key of `KINDS` or, for a refusal, the sort of input that is refused.
    metrics
        Those that show it. The example is of the first.
    snippet
        A script that prints `got` without maskgauge.
    known
        The entry that lists this fault for these versions, if there is one.
    large
        The same finding on the masks where it did most harm, if that is much more than on `pair`,
        which is the smallest that was found.
    """

    verdict: Verdict
    kind: str
    metrics: tuple[str, ...]
    pair: MaskPair
    got: Outcome
    expected: float | str
    snippet: str
    known: KnownFault | None = None
    large: "Finding | None" = None

    @property
    def summary(self) -> str:
        if self.verdict == "refusal" and self.kind in _REFUSED:
            return f"it refuses {_REFUSED[self.kind]}"
        return KINDS[self.kind]

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "kind": self.kind,
            "summary": self.summary,
            "metrics": list(self.metrics),
            "shape": list(self.pair.reference.shape),
            "input": spelled(self.pair),
            "got": _plain(self.got.reason or self.got.value),
            "expected": _plain(self.expected),
            "snippet": self.snippet,
            "known": self.known and self.known.cause,
            "large": self.large and self.large.to_json(),
        }


@dataclass(frozen=True, kw_only=True)
class Audit(Tabular):
    """What `audit` found: the definitions that some code follows, its faults, and its oddities.

    Attributes
    ----------
    convention : dict or None
        Each choice of the convention, or None for one that the values leave open. None if no
        known convention gives them.
    candidates : list of Convention
        Every convention that gives all the values.
    libraries : list of str
        The adapters that share it.
    namings : sequence of Naming
        For each metric, the definitions that `fits`, and the `nearest`.
    faults : sequence of Finding
        Each has a `kind`, a `summary`, a `pair` of masks, `got`, `expected` and a `snippet`.
    notes : sequence of Finding
        The traps, different definitions, refusals and ties.
    gone : sequence of KnownFault
        Faults that are listed for this adapter and these metrics, and were not found.
    calls : dict or None
        For a function, the code that called it for each metric.
    library : Library
        The versions that were audited.

    Examples
    --------
    >>> from maskgauge import audit
    >>> audit("skimage", "hd").to_json()["metrics"][0]["formula"]
    'hd'
    """

    adapter: Adapter
    is_function: bool
    library: Library
    namings: Sequence[Naming]
    faults: Sequence[Finding]
    notes: Sequence[Finding]
    gone: Sequence[KnownFault]

    @property
    def calls(self) -> dict[str, str] | None:
        """For a function, the code that called it for each metric."""
        return calls_of(self.adapter) if self.is_function else None

    @cached_property
    def candidates(self) -> list[Convention]:
        """Every convention that gives all the values that were seen."""
        return [
            each
            for each in conventions()
            if all(any(fit.covers(each) for fit in naming.fits) for naming in self.namings)
        ]

    @property
    def convention(self) -> dict[str, str | None] | None:
        """Each field's value, or None where the candidates differ. None if there is none."""
        found = {field: {getattr(each, field) for each in self.candidates} for field in CHOICES}
        agreed = {field: each.pop() if len(each) == 1 else None for field, each in found.items()}
        return agreed if self.candidates else None

    @property
    def libraries(self) -> list[str]:
        """The other adapters that offer one of its distances, and define each as it does."""

        def shares(row: Adapter) -> bool:
            offered = [
                any(fit.covers(row.convention) for fit in naming.fits)
                for naming in self.namings
                if (metric := naming.nearest.metric).needs_convention
                if row.call(metric) and str(metric) not in row.derived
            ]
            return bool(offered) and all(offered)

        others = [row for row in adapters().values() if row.name != self.adapter.name]
        return [row.name for row in others if row != REFERENCE and self.candidates and shares(row)]

    @property
    def signature(self) -> str:
        name, library = self.adapter.name, self.library
        what = [signature(adapter=name), library.signature]
        what = [signature(function=name)] if self.is_function else what
        return signature(*what, numpy=library.dependencies["numpy"], maskgauge=__version__)

    def table(self) -> Table:
        names = ("verdict", "kind", "metrics", "what happens", "got", "expected")
        return Table(
            label="audit",
            title=f"Audit of {self.adapter.name}",
            columns=[Column(name=name) for name in names],
            rows=[
                (it.verdict, it.kind, " ".join(it.metrics), it.summary, it.got.cell, it.expected)
                for it in (*self.faults, *self.notes)
            ],
            notes=[
                f"{each.metric} in {dimensions(each)}: "
                + (" or ".join(map(str, each.fits)) or f"none known; nearest is {each.nearest}")
                for each in self.namings
            ],
            signature=[self.signature],
        )

    def to_json(self) -> dict[str, Any]:
        """Return plain data, with ``inf`` and ``NaN`` as text."""
        return {
            "subject": self.adapter.name,
            "signature": self.signature,
            "calls": self.calls,
            "library": None if self.is_function else self.library.to_json(),
            "convention": self.convention,
            "libraries": self.libraries,
            "metrics": [
                {
                    "metric": str(each.metric),
                    "dimensions": list(each.ndims),
                    "formula": each.nearest.formula if each.fits else None,
                    "slab": each.nearest.slab,
                    "candidates": [fit.choices for fit in each.fits],
                    "nearest": None if each.fits else str(each.nearest),
                }
                for each in self.namings
            ],
            "faults": [each.to_json() for each in self.faults],
            "notes": [each.to_json() for each in self.notes],
            "gone": [asdict(each) for each in self.gone],
        }


def dimensions(naming: Naming) -> str:
    return " and ".join(f"{ndim}D" for ndim in naming.ndims)


def _plain(value: float | str) -> float | str:
    return value if isinstance(value, str) or math.isfinite(value) else Outcome(value=value).kind
