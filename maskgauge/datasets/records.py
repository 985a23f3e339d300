"""What is kept of each pair once its voxels are gone."""

from collections.abc import Mapping
from typing import Any, Self

from msgspec import Struct, field, structs

# The values in which a binary mask's foreground is stored: true, and white in 8 and 16 bits.
FOREGROUND = (1, 255, 65535)
WHITES = FOREGROUND[1:]

Moves = tuple[tuple[int, int], ...]


class Record(Struct, frozen=True, gc=False, omit_defaults=True):
    """A value of which a scoring has 100,000s: quick to make, to pickle and to save.

    The garbage collector does not sweep records, so none may be part of a cycle.
    """

    def replace(self, **changes: Any) -> Self:
        return structs.replace(self, **changes)


class Step(Record, frozen=True):
    """One choice changed, and the value after it."""

    field: str
    choice: str
    value: float


class Gap(Record, frozen=True):
    """The two conventions that disagree most on a value, and the way from one to the other."""

    start: str
    end: str
    steps: tuple[Step, ...]


class Cliff(Record, frozen=True):
    """A percentile whose neighbours on either side are far apart."""

    convention: str
    metric: str
    below: float
    above: float


class LabelScore(Record, frozen=True):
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
    values: Mapping[str, Mapping[str, float]]
    reference_area: float = 0
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    cliffs: tuple[Cliff, ...] = ()
    libraries: Mapping[str, dict[str, float | str]] = field(default_factory=dict)
    expected: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    ties: Mapping[str, list[str]] = field(default_factory=dict)
    without: Mapping[str, Mapping[str, float]] = field(default_factory=dict)

    @property
    def empty_masks(self) -> int:
        return (not self.reference_voxels) + (not self.prediction_voxels)

    def held_to(self, adapter: str, metric: str) -> float:
        """Return the value that a real library should give."""
        return self.expected.get(adapter, {}).get(metric, self.values[adapter][metric])


class Source(Record, frozen=True):
    """An input file. The digest is empty if it could not be read."""

    path: str
    sha256: str = ""


class Contents(Record, frozen=True):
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
    span: tuple[float, ...] = ()
    values: tuple[int, ...] = ()
    names: Mapping[str, int] = field(default_factory=dict)
    edge: int | None = None


class Survey(Record, frozen=True):
    """What a pair shows of the meaning of the dataset's values. `overlaps` finds the moves."""

    reference: Contents
    prediction: Contents | None = None
    renumbered: Moves = ()
    dropped_reference: Moves = ()
    dropped_prediction: Moves = ()

    @property
    def files(self) -> list[Contents]:
        return [self.reference, self.prediction] if self.prediction else [self.reference]


class Reading(Record, frozen=True):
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
    binary: int | bool = 0  # Version 0.1.0 saved true.
    soft: bool = False


class PairScore(Record, frozen=True):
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
    shape: tuple[int, ...] = ()
    spacing: tuple[float, ...] = ()
    unit: str = ""
    unit_assumed: bool = False
    present: tuple[int, ...] = ()
    ignored_voxels: int = 0
    survey: Survey | None = None
    reading: Reading = field(default_factory=Reading)
    labels: Mapping[str, LabelScore] = field(default_factory=dict)

    @property
    def subject(self) -> str:
        """The name that the frames of one file share."""
        return self.case if self.frame is None else self.case.removesuffix(f"[{self.frame}]")


class Effect(Record, frozen=True):
    """One method's mean under a protocol, and its sound value without one quirk."""

    quirk: str
    method: str
    metric: str
    official: float
    sound: float
