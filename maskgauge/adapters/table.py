"""What each adapter declares about its library. Reading it imports no library."""

import importlib.metadata
import importlib.util
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.errors import MaskgaugeError, unknown
from maskgauge.core.metric import Metric

ENTRY_POINTS = "maskgauge.adapters"
ANY_METRIC = "*"

Precision = Literal["float64", "float32"]

# How far, relatively, rounding can move a value that is computed in each precision.
TOLERANCES: dict[Precision, float] = {"float64": 1e-9, "float32": 1e-5}


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """One way to call one library.

    Attributes
    ----------
    module
        The module that defines ``calls``: a dotted name, or the path of a ``.py`` file.
    distribution, import_name
        The library's name to pip and to ``import``.
    convention
        The definition that the library is held to.
    metrics
        The keys that ``calls`` returns: metrics' names, with ``N`` for a number that is passed on
        (``hdN``, ``nsd@N``). `ANY_METRIC` is passed a metric's name and a convention's signature.
    derived
        Those `metrics` that the library leaves to its caller, to combine from two directed means.
    needs
        Distributions that the calls use, beside NumPy. A run records their versions.
    side_install
        Requirements, pinned with ``==``, if the library is kept out of the user's environment.
    hint
        How to install the library, if ``pip install DISTRIBUTION`` is not enough.
    """

    name: str
    module: str
    distribution: str
    import_name: str
    convention: Convention
    metrics: tuple[str, ...]
    derived: tuple[str, ...] = ()
    precision: Precision = "float64"
    needs: tuple[str, ...] = ()
    side_install: tuple[str, ...] = ()
    hint: str = ""

    @property
    def how_to_install(self) -> str:
        return self.hint or f"pip install {self.distribution}"

    @property
    def file(self) -> Path:
        """Where `module` lies. It is not imported."""
        if self.module.endswith(".py"):
            return Path(self.module).absolute()
        found = importlib.util.find_spec(self.module)
        if found is None or found.origin is None:
            raise MaskgaugeError(f"the adapter {self.name} has no module {self.module}")
        return Path(found.origin)

    def call(
        self, metric: Metric, convention: Convention | None = None
    ) -> tuple[str, list[float | str]] | None:
        """Return the key of ``calls`` and the arguments that give `metric`, if it is offered."""
        name = str(metric)
        if name in self.metrics:
            return name, []
        if metric.parameter is not None:
            stem = "hdN" if metric.kind == "hd" else f"{metric.kind}@N"
            form = f"{stem}:{metric.direction}" if metric.direction else stem
            if form in self.metrics:
                return form, [metric.parameter]
        if ANY_METRIC in self.metrics:
            return ANY_METRIC, [name, (convention or self.convention).signature]
        return None


_DIRECTED_HD = ("hd:from-ref", "hd:from-pred")
_DIRECTED_MEANS = ("asd:from-ref", "asd:from-pred", "mhd", "masd")
_RATES = ("sensitivity", "ppv", "specificity")

REFERENCE = Adapter(
    name="reference",
    module="maskgauge.adapters.reference",
    distribution="maskgauge",
    import_name="maskgauge.reference",
    convention=Convention(points="face-border"),
    metrics=(ANY_METRIC,),
    needs=("numba",),
)

BUILT_IN = (
    Adapter(
        name="skimage",
        module="maskgauge.adapters.skimage",
        distribution="scikit-image",
        import_name="skimage",
        convention=PRESETS["skimage"],
        metrics=("hd", "mhd"),
        needs=("scipy",),
    ),
    Adapter(
        name="scipy",
        module="maskgauge.adapters.scipy",
        distribution="scipy",
        import_name="scipy",
        convention=PRESETS["scipy"],
        metrics=("hd", *_DIRECTED_HD, "dice", "iou", "voe"),
    ),
    Adapter(
        name="monai",
        module="maskgauge.adapters.monai",
        distribution="monai",
        import_name="monai",
        convention=PRESETS["monai"],
        metrics=(
            *("hd", "hdN", *_DIRECTED_HD, "hdN:from-ref", "hdN:from-pred"),
            *("assd", *_DIRECTED_MEANS, "nsd@N", "dice", "iou", *_RATES, "fnvf"),
        ),
        derived=("mhd", "masd"),
        precision="float32",
        needs=("scipy", "torch"),
        hint="pip install monai torch",
    ),
    Adapter(
        name="deepmind",
        module="maskgauge.adapters.deepmind",
        distribution="surface-distance",
        import_name="surface_distance",
        convention=PRESETS["deepmind"],
        metrics=(
            *("hd", "hdN", *_DIRECTED_MEANS),
            *("nsd@N", "nsd@N:from-ref", "nsd@N:from-pred", "dice"),
        ),
        derived=("mhd", "masd"),
        needs=("scipy",),
    ),
    Adapter(
        name="medpy",
        module="maskgauge.adapters.medpy",
        distribution="medpy",
        import_name="medpy",
        convention=PRESETS["medpy"],
        metrics=("hd", "hd95", "assd", *_DIRECTED_MEANS, "dice", "iou", *_RATES, "ve"),
        derived=("mhd", "masd"),
        needs=("scipy",),
    ),
    REFERENCE,
)


@cache
def adapters() -> dict[str, Adapter]:
    """Return every adapter by name, with those that other packages register as entry points."""
    rows = {row.name: row for row in BUILT_IN}
    for entry in importlib.metadata.entry_points(group=ENTRY_POINTS):
        try:
            row = entry.load()
        except Exception as error:
            raise MaskgaugeError(f"the adapter at {entry.value} will not load: {error}") from error
        if not isinstance(row, Adapter):
            raise MaskgaugeError(f"the entry point {entry.value} is not an Adapter")
        if rows.setdefault(row.name, row) != row:
            raise MaskgaugeError(f"the adapter at {entry.value} takes a name in use: {row.name}")
    return rows


def adapter(name: str | Adapter) -> Adapter:
    """Return the adapter of a name, or of its library's name."""
    if isinstance(name, Adapter):
        return name
    rows = adapters()
    known = {row.distribution.lower(): row for row in reversed(rows.values())} | rows
    if found := known.get(name) or known.get(name.lower()):
        return found
    raise unknown("adapter", name, rows)
