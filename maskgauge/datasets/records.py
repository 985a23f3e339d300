"""What is kept of each pair once its voxels are gone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from maskgauge.core.pair import MaskPair

Libraries = Callable[[MaskPair], Mapping[str, Mapping[str, float | str]]]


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
    values
        By convention, then metric.
    gaps
        By metric, where the conventions differ.
    libraries
        By adapter, then metric: the real library's value, or the reason why it gave none.
    """

    reference_voxels: int
    prediction_voxels: int
    shared_voxels: int
    values: Mapping[str, Mapping[str, float]]
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    cliffs: Sequence[Cliff] = ()
    libraries: Mapping[str, Mapping[str, float | str]] = field(default_factory=dict)

    @property
    def empty_masks(self) -> int:
        return (not self.reference_voxels) + (not self.prediction_voxels)


@dataclass(frozen=True, kw_only=True, slots=True)
class Source:
    """An input file. The digest is empty if it could not be read."""

    path: str
    sha256: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class PairScore:
    """One method's prediction of one reference file.

    Attributes
    ----------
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
    key: str = ""
    error: str = ""
    shape: Sequence[int] = ()
    spacing: Sequence[float] = ()
    unit: str = ""
    unit_assumed: bool = False
    present: Sequence[int] = ()
    labels: Mapping[str, LabelScore] = field(default_factory=dict)
