"""What each adapter declares about its library. Reading it imports no library."""

import importlib.metadata
import importlib.util
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from maskgauge.core.agreement import Precision
from maskgauge.core.convention import PRESETS, Convention
from maskgauge.core.errors import MaskgaugeError, unknown
from maskgauge.core.kinds import kinds_of
from maskgauge.core.lesions import Lesions
from maskgauge.core.metric import Metric

ENTRY_POINTS = "maskgauge.adapters"
ANY_METRIC = "*"


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """One way to call one library: a module, and what the library is held to.

    Parameters
    ----------
    name : str
        What commands call it.
    module : str
        The module that defines ``calls``: a dotted name, or the path of a ``.py`` file.
    distribution, import_name : str
        The library's name to pip and to ``import``. A program has an empty `import_name`.
    convention : Convention
        The definition of its distances.
    metrics : tuple of str
        The keys of ``calls``: metrics' names, with ``N`` for a number that is passed on (``hdN``).
    lesions : Lesions, optional
        How it splits masks into lesions, and matches those.
    options : mapping, optional
        Keyword arguments for ``calls``, so that one module can serve several rows.
    derived : tuple of str, optional
        Those `metrics` that the module combines from the library's two directed means.
    precision : {"float64", "float32"}, optional
        Its values are held to 1e-9, or to 1e-5, relatively.
    dtypes : tuple of str, optional
        Those that its documentation allows. In another, a wrong value is a trap, not a fault.
    needs : tuple of str, optional
        Distributions whose versions a run records. A side install meets a limit, as ``numpy<2.4``.
    side_install : tuple of str, optional
        Requirements, pinned with ``==``, if the library is kept out of the user's environment.
    hint : str, optional
        How to install the library, if ``pip install DISTRIBUTION`` is not enough.

    Examples
    --------
    >>> adapter("monai").call(Metric.parse("hd95"))
    ('hdN', [95.0])
    """

    name: str
    module: str
    distribution: str
    import_name: str
    convention: Convention
    metrics: tuple[str, ...]
    lesions: Lesions = field(default_factory=Lesions)
    options: Mapping[str, str | float] = field(default_factory=dict, hash=False)
    derived: tuple[str, ...] = ()
    precision: Precision = "float64"
    dtypes: tuple[str, ...] = ()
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
        self, metric: Metric, convention: Convention | None = None, lesions: Lesions | None = None
    ) -> tuple[str, list[float | str]] | None:
        """Return the key of ``calls`` and the arguments that give `metric`, if it is offered."""
        name = str(metric)
        if name in self.metrics:
            return name, []
        if metric.parameter is not None:
            stem = metric.kind + ("N" if metric.per_lesion.kind == "hd" else "@N")
            form = f"{stem}:{metric.direction}" if metric.direction else stem
            if form in self.metrics:
                return form, [metric.parameter]
        if ANY_METRIC in self.metrics:
            choices = (lesions or self.lesions).signature(metric)
            return ANY_METRIC, [name, str(convention or self.convention), *filter(None, [choices])]
        return None


_DIRECTED_HD = ("hd:from-ref", "hd:from-pred")
_DIRECTED_MEANS = ("asd:from-ref", "asd:from-pred", "mhd", "masd")
_RATES = ("sensitivity", "ppv", "specificity")
_DETECTION = ("lesion-f1", "lesion-precision", "lesion-recall")
_PANOPTIC = ("pq", "sq", "rq")
_LESION_WISE = ("lesion-dice", "lesion-hd95")
_COUNTS = ("reference-count", "prediction-count")
_OF_EXACTA = ("hd", "hdN", "assd", "masd", "mhd", "nsd@N", "dice", "iou", *_RATES, "ve")

REFERENCE = Adapter(
    name="reference",
    module="maskgauge.adapters.reference",
    distribution="maskgauge",
    import_name="maskgauge.reference",
    convention=Convention(points="face-border"),
    metrics=(ANY_METRIC,),
    needs=("numba",),
)


def _row(name: str, module: str = "", **stated: Any) -> Adapter:
    """Return a built-in row. Its name gives its preset and, unless they are stated, the rest."""
    distribution = stated.setdefault("distribution", name.partition("-")[0])
    stated.setdefault("import_name", distribution.replace("-", "_"))
    module = f"{__package__}.{module or name.replace('-', '_')}"
    return Adapter(name=name, module=module, convention=PRESETS[name], **stated)


# What the rows of one library share. pymia calls np.in1d, and declares no limit on NumPy.
_monai = partial(
    _row, precision="float32", needs=("scipy", "torch"), hint="pip install monai torch"
)
_pymia = partial(_row, needs=("scipy", "simpleitk", "numpy<2.4"), side_install=("pymia==0.3.4",))
_panoptica = partial(_row, needs=("scipy",), side_install=("panoptica==2.1.7",))
_exacta = partial(_row, module="exacta", needs=("torch",), side_install=("exacta==0.0.1a5",))
_platipy = partial(
    _row,
    module="platipy",
    precision="float32",
    needs=("simpleitk",),
    side_install=("platipy==0.7.2",),
)

BUILT_IN = (
    _row(
        "skimage",
        distribution="scikit-image",
        import_name="skimage",
        metrics=("hd", "mhd"),
        needs=("scipy",),
    ),
    _row("scipy", metrics=("hd", *_DIRECTED_HD, "dice", "iou", "voe")),
    _monai(
        "monai",
        metrics=(
            *("hd", "hdN", *_DIRECTED_HD, "hdN:from-ref", "hdN:from-pred"),
            *("assd", *_DIRECTED_MEANS, "nsd@N", "dice", "iou", *_RATES, "fnvf"),
            *_PANOPTIC,
        ),
        derived=("mhd", "masd"),
    ),
    _row(
        "deepmind",
        distribution="surface-distance",
        metrics=(
            *("hd", "hdN", *_DIRECTED_MEANS),
            *("nsd@N", "nsd@N:from-ref", "nsd@N:from-pred", "dice"),
        ),
        derived=("mhd", "masd"),
        dtypes=("bool",),
        needs=("scipy",),
    ),
    _row(
        "medpy",
        metrics=("hd", "hd95", "assd", *_DIRECTED_MEANS, "dice", "iou", *_RATES, "ve"),
        derived=("mhd", "masd"),
        needs=("scipy",),
    ),
    _row("simpleitk", import_name="SimpleITK", metrics=("hd", "masd", "dice", "iou", "fnvf")),
    _monai("monai-classes", metrics=("hd", "hdN", "assd", "asd:from-pred", "nsd@N", "dice", "iou")),
    _monai(
        "monai-subvoxels", module="monai_classes", metrics=("nsd@N",), options={"subvoxels": True}
    ),
    _row(
        "torchmetrics",
        metrics=("hd", *_DIRECTED_HD, "dice", "iou"),
        precision="float32",
        dtypes=("bool",),
        needs=("torch",),
        side_install=("torchmetrics==1.9.0",),
    ),
    _panoptica(
        "panoptica",
        metrics=(
            *("hd", "hd95", "masd", "nsd@N", "dice", "iou", "ve", "cldice"),
            *(*_COUNTS, *_DETECTION, *_PANOPTIC, *_LESION_WISE, "lesion-masd"),
        ),
        lesions=Lesions(match="iou", ties="matched", penalty="exclude"),
    ),
    _panoptica("panoptica-evaluator", metrics=("hd", "hd95", "masd", "dice", "iou", "ve")),
    _row(
        "segmetrics",
        distribution="seg-metrics",
        metrics=("hd", "hd95", "assd", "dice", "iou", "sensitivity", "ppv", "fnvf"),
        precision="float32",
        needs=("simpleitk",),
        side_install=("seg-metrics==1.2.8", "medutils==0.1.21"),
    ),
    _pymia(
        "pymia",
        metrics=("hd", "hdN", "nsd@N", "nsd@N:from-ref", "nsd@N:from-pred", "dice", "iou", *_RATES),
    ),
    _pymia("pymia-average", module="pymia", metrics=("masd",)),
    _row(
        "mikan",
        distribution="mikan-rs",
        import_name="mikan",
        metrics=("hd", "hd95", "assd", "masd", "dice", "iou", *_RATES, "fnvf"),
        side_install=("mikan-rs==0.1.4",),
    ),
    _row(
        "grandchallenge",
        distribution="grand-challenge-metrics",
        metrics=("hd", "hdN", "mhd", "dice", "iou"),
        precision="float32",
        needs=("scipy",),
        side_install=("grand-challenge-metrics==0.6.0",),
    ),
    _row(
        "meshmetrics",
        distribution="pymeshmetrics",
        import_name="meshmetrics",
        metrics=("hd", "hdN", "assd", "masd", "nsd@N", "dice", "iou"),
        precision="float32",
        needs=("simpleitk", "vtk"),
        side_install=("pymeshmetrics==1.4.1", "vtk==9.7.3"),
    ),
    _exacta(
        "exacta",
        metrics=(
            *_OF_EXACTA,
            *kinds_of("volume"),
            "cldice",
            *_DETECTION,
            *_PANOPTIC,
            *_LESION_WISE,
        ),
        lesions=Lesions(match="iou", ties="matched"),
    ),
    _exacta(
        "exacta-surfels",
        metrics=(*_OF_EXACTA, *_LESION_WISE),
        lesions=Lesions.parse("brats-2023"),
        options={"surface": "surfels"},
    ),
    _exacta("exacta-mesh", metrics=_OF_EXACTA, options={"surface": "mesh"}),
    _platipy(
        "platipy",
        metrics=(
            *("hd", "hd95", "assd", "dice", "iou", "sensitivity", "specificity"),
            *("apl@N", "reference-volume", "prediction-volume"),
        ),
    ),
    _platipy("platipy-hausdorff", metrics=("hd",), options={"filled": True}),
    _platipy("platipy-nsd", metrics=("nsd@N",)),
    _row(
        "plastimatch",
        import_name="",
        metrics=("hd", "hd95", "masd", "mhd", "dice", "sensitivity", "specificity"),
        precision="float32",
        hint="put the program on PATH, as `apt install plastimatch` does on Debian and Ubuntu",
    ),
    _row(
        "brats-evaluation",
        distribution="brats-evaluation",
        metrics=("hd95", "dice", *_COUNTS, *_DETECTION, *_LESION_WISE),
        lesions=Lesions(match="optimal", iou=0, penalty="exclude"),
        precision="float32",  # that of a NIfTI file's spacing
        needs=("scipy", "simpleitk"),
        side_install=("brats-evaluation==0.0.10", "panoptica==2.1.7"),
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
    raise unknown("adapter", name, [*(it for it in rows if it != REFERENCE.name), "maskgauge"])
