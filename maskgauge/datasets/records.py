"""What is kept of each pair once its voxels are gone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

# The values in which a binary mask's foreground is stored: true, and white in 8 and 16 bits.
FOREGROUND = (1, 255, 65535)
WHITES = FOREGROUND[1:]

_NONE: dict[Any, Any] = {}  # One for all, as a large scoring has 100,000s. Nothing adds to it.


@dataclass(frozen=True, kw_only=True, slots=True)
class Step:
    """One choice changed, and the value after it."""

    field: str
    choice: str
    value: float


@dataclass(frozen=True, kw_only=True, slots=True)
class Gap:
    """The two conventions that disagree most on a value, and the way from one to the other."""

    start: str
    end: str
    steps: Sequence[Step]


@dataclass(frozen=True, kw_only=True, slots=True)
class Cliff:
    """A percentile whose neighbours on either side are far apart."""

    convention: str
    metric: str
    below: float
    above: float


@dataclass(frozen=True, kw_only=True, slots=True)
class LabelScore:
    """One label of one pair, under the default policy for empty masks.

    Attributes
    ----------
    reference_area
        The area of the reference's boundary, or its length in 2D. 0 if it was not measured.
    values
        By convention, then metric.
    gaps
        By metric, for the dataset's widest disagreements.
    libraries
        By adapter, then metric: the real library's value, or the reason why it gave none.
    expected
        By adapter, then metric: maskgauge's value under the library's own lesion choices, axes and
        unit, where that is not the one in `values`.
    ties
        By adapter, the metrics on which it differs only by rounding at a rank or a tolerance.
    without
        By a protocol's quirk, then metric: the values if that quirk is left out.
    """

    reference_voxels: int
    prediction_voxels: int
    shared_voxels: int
    reference_area: float = 0.0
    values: Mapping[str, Mapping[str, float]]
    gaps: Mapping[str, Gap] = field(default_factory=lambda: _NONE)
    cliffs: Sequence[Cliff] = ()
    libraries: Mapping[str, Mapping[str, float | str]] = field(default_factory=lambda: _NONE)
    expected: Mapping[str, Mapping[str, float]] = field(default_factory=lambda: _NONE)
    ties: Mapping[str, Sequence[str]] = field(default_factory=lambda: _NONE)
    without: Mapping[str, Mapping[str, float]] = field(default_factory=lambda: _NONE)

    @property
    def empty_masks(self) -> int:
        return (not self.reference_voxels) + (not self.prediction_voxels)

    def held_to(self, adapter: str, metric: str) -> float:
        """Return the value that a real library should give."""
        return self.expected.get(adapter, {}).get(metric, self.values[adapter][metric])


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    """An input file. The digest is empty if it could not be read."""

    path: str
    sha256: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class Contents:
    """What one file holds.

    Attributes
    ----------
    soft, unsure
        Why its values seem to be no labels, or ``""``, and whether a label map could look so too.
    uniform
        Whether all its voxels have one value.
    span
        Its least and greatest stored value, apart from 0 and ignored ones. Empty if there is none.
    values
        Its labels, after the threshold and the maps.
    names
        The label of each segment or palette colour in it.
    edge
        The value that fills its edges, if one does.
    """

    soft: str = ""
    unsure: bool = False
    uniform: bool = False
    coloured: bool = False
    span: Sequence[float] = ()
    values: Sequence[int] = ()
    names: Mapping[str, int] = field(default_factory=lambda: _NONE)
    edge: int | None = None


@dataclass(frozen=True, kw_only=True, slots=True)
class Survey:
    """What a pair shows of the meaning of the dataset's values. `overlaps` finds the lists."""

    reference: Contents
    prediction: Contents | None = None
    renumbered: Sequence[Sequence[int]] = ()
    dropped_reference: Sequence[Sequence[int]] = ()
    dropped_prediction: Sequence[Sequence[int]] = ()

    @property
    def files(self) -> list[Contents]:
        return [self.reference, self.prediction] if self.prediction else [self.reference]


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    """How a pair's stored values became labels.

    Attributes
    ----------
    colours
        Whether the labels are colours.
    binary
        The one label that each file's foreground gets, or 0 if its value stays.
    soft
        Whether a file is no mask, so that the pair has no values.
    """

    threshold_reference: bool = False
    threshold_prediction: bool = False
    colours: bool = False
    binary: int = 0
    soft: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class PairScore:
    """One method's prediction of one reference file.

    Attributes
    ----------
    frame
        Its time point in a 4D file, from 0. The name of its `case` then ends in ``[frame]``.
    prediction
        None if the method has no file for it.
    key
        A digest of both files, the settings and the code. Equal keys mean equal values.
    error
        Why the pair could not be scored, with the file's name. The later fields are then empty.
    unit_assumed
        Whether the headers give lengths and no unit.
    present
        The label values that either file holds.
    labels
        By the label's value or the union's name.
    """

    method: str
    case: str
    organ: str
    reference: Source
    prediction: Source | None
    frame: int | None = None
    key: str = ""
    error: str = ""
    shape: Sequence[int] = ()
    spacing: Sequence[float] = ()
    unit: str = ""
    unit_assumed: bool = False
    present: Sequence[int] = ()
    ignored_voxels: int = 0
    survey: Survey | None = None
    reading: Reading = Reading()
    labels: Mapping[str, LabelScore] = field(default_factory=lambda: _NONE)

    @property
    def subject(self) -> str:
        """The name that the frames of one file share."""
        return self.case if self.frame is None else self.case.removesuffix(f"[{self.frame}]")


@dataclass(frozen=True, kw_only=True, slots=True)
class Effect:
    """One method's mean under a protocol, and its sound value without one quirk."""

    quirk: str
    method: str
    metric: str
    official: float
    sound: float
