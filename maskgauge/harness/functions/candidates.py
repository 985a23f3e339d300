"""The calls that a signature allows, the likeliest first."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from maskgauge.core.errors import InputError
from maskgauge.core.metric import Metric
from maskgauge.harness.functions.words import closeness, role, side, words

_MOST_COMBINATIONS = 40
_FEEDERS = ("update", "add_batch", "add", "accumulate", "forward")
_SPACINGS = ("spacing", "np.array(spacing)", "list(spacing)", "isotropic(spacing)")
_PLACEHOLDERS = ("'case'", "None")
_STEP = r"^[sdv][xyz]$|^[xyz] (spac|res|step)|\b(spac\w*|res\w*|step) [xyz]$"
_OPEN = "VAR_KEYWORD"
_KEPT = ""  # the parameter keeps its default


@dataclass(frozen=True)
class Form:
    """One way to hand over a mask.

    Attributes
    ----------
    code
        The text for a mask, with ``{}`` for its name. `reference` overrides it for that mask.
    hint
        Words in the source that make this form likely.
    """

    sort: str
    code: str
    hint: str = ""
    reference: str = ""

    @property
    def batched(self) -> bool:
        return "None" in self.code or "one_hot" in self.code


_TORCH = r"torch|[Tt]ensor|\.cpu\(|\.detach\(|\.numpy\(|\bdim ?="
_BATCH = r"(?i)batch|channel|one.?hot|\b[BN], ?[CK]\b|\b[BN], ?H, ?W\b|[BN]x?Cx?[DH]"
_LOGITS = r"(?i)sigmoid|softmax"
# The fewest first: an axis that the code does not expect is measured as space.
_AXES = ("{}[None]", "{}[None, None]", "one_hot({})[None]", "one_hot({})")
# The reference that goes with a prediction of one channel for each class.
_TARGETS = ("tensor(one_hot({})[None])", "tensor({}[None]).long()", "tensor({}[None, None]).long()")
_LAST = "np.moveaxis(one_hot({}), 0, -1)"
_LAST_AXIS = r"(\.\.\.|:, ?:), ?\w+:?\]|axis ?= ?-1"
_ARGMAX = [(it + batch, "{}" + batch) for it in (_AXES[-1], _LAST) for batch in ("", "[None]")]
_ONLY_IF_HINTED = ("files", "logits", "classes", "0/255")
FORMS = (
    Form("0/255", "np.uint8(255) * ({} != 0)", r"(/|==) ?255\b|[<>]=? ?12[5-8]\b"),
    Form("arrays", "{}"),
    *(Form("logits", f"as_logits(tensor({it}))", _LOGITS, f"tensor({it})") for it in _AXES[:2]),
    *(Form("logits", f"as_logits({_TARGETS[0]})", _LOGITS, each) for each in _TARGETS),
    Form("tensors", "tensor({})", _TORCH),
    *(Form("tensors", f"tensor({axes})", _TORCH) for axes in _AXES),
    *(Form("tensors", _TARGETS[0], _TORCH, each) for each in _TARGETS[1:]),
    Form("SimpleITK images", "sitk_image({}, spacing)", r"sitk|SimpleITK|GetSpacing"),
    *(Form("arrays with more axes", axes, _BATCH) for axes in (*_AXES, "{}[None, ..., None]")),
    *(Form("classes", it, "argmax", plain) for it, plain in _ARGMAX),
    *(Form("classes", it, _LAST_AXIS) for it in (_LAST, f"{_LAST}[None]")),
    Form("NiBabel images", "nifti_image({}, spacing)", r"get_fdata|dataobj|get_zooms"),
    Form("files", "nifti_file(sitk_image({0}, spacing), '{0}')", r"ReadImage|ImageFileReader"),
    Form("files", "nifti_file(nifti_image({0}, spacing), '{0}')", r"nib(abel)?\.load"),
)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A call to try.

    Attributes
    ----------
    guessed
        Whether the spacing goes to a parameter whose name does not say that it is one.
    twins
        The same call with other placeholders. If they change the value, they are no placeholders.
    classes
        Whether the call speaks of two classes, so that the value may be a list of two.
    """

    code: str
    form: Form
    guessed: bool = False
    twins: Sequence[str] = ()
    classes: bool = False


@dataclass(frozen=True, kw_only=True)
class _Parameter:
    name: str
    kind: str
    required: bool
    default: Any
    annotation: str
    mask: str = ""

    @property
    def role(self) -> str:
        return "flag" if isinstance(self.default, bool) else role(self.name)


def candidates(found: Mapping[str, Any], metric: Metric, form: Form) -> Iterator[Candidate]:
    """Yield the calls of what a worker has `found`, with the masks in one form."""
    template, lists = _outline(found)
    named = closeness(found["callee"].rpartition(".")[2], metric) == 2
    flat = [each for some in lists for each in some]
    steps = [it.name for it in flat if not it.mask and re.search(_STEP, words(it.name))]
    if len(steps) > 1 and metric.needs_convention:
        each_step = ", ".join(f"{name}=spacing[{axis}]" for axis, name in enumerate(steps))
        raise InputError(
            f"{found['callee']} takes a step for each axis, and their names do not say which axis "
            f'of the array is which. Say so with --call "{found["callee"]}(..., {each_step})"'
        )
    options = [_values(each, metric, form, flat, named) for each in flat]
    if metric.needs_convention and "spacing" not in {each.role for each in flat}:
        # ``**options`` may hand a spacing on, under a name that the source uses.
        used = re.findall(r"\w+", " ".join([*found["sources"].values(), "spacing"]))
        keys = [each for each in dict.fromkeys(used) if role(each) == "spacing"][-3:]
        handed = [*(f"{key}=spacing" for key in keys), _KEPT]
        options = [
            handed if it.kind == _OPEN else some for it, some in zip(flat, options, strict=True)
        ]
    ranked = sorted(
        itertools.islice(itertools.product(*map(enumerate, options)), 10_000),
        key=lambda chosen: sum(rank for rank, _ in chosen),
    )

    def spelled(values: Sequence[str]) -> str:
        left = iter(values)
        return template.format(*(_arguments(some, left) for some in lists))

    for chosen in ranked[:_MOST_COMBINATIONS]:
        values = [value for _, value in chosen]
        given = [(it, value) for it, value in zip(flat, values, strict=True) if not it.mask]
        other = dict(zip(_PLACEHOLDERS, _PLACEHOLDERS[::-1], strict=True))
        yield Candidate(
            code=spelled(values),
            form=form,
            guessed=any("spacing" in value and not it.role for it, value in given),
            twins=[
                spelled([*values[:index], other[value], *values[index + 1 :]])
                for index, value in enumerate(values)
                if value in other
            ],
            classes="one_hot" in form.code or any(it.role == "classes" for it, _ in given),
        )


def _outline(found: Mapping[str, Any]) -> tuple[str, list[list[_Parameter]]]:
    """Return the call with ``{}`` for each list of arguments, and the lists' parameters."""
    callee = found["callee"]
    own = [_Parameter(**each) for each in found["parameters"] or ()]
    brackets = "" if found["parameters"] is None else "({})"
    if "constructor" not in found:
        if masks := _with_masks(own):
            return callee + brackets, [masks]
    else:
        owner, _, member = callee.rpartition(".")
        step = ("" if member == "__call__" else f".{member}") + brackets
        made, last = [_Parameter(**each) for each in found["constructor"]], [own][: len(brackets)]
        for strict in (True, False):
            if masks := _with_masks(own, strict):
                return f"{owner}({{}}){step}", [made, masks]
            if masks := _with_masks(made, strict):
                return f"{owner}({{}}){step}", [masks, *last]
            for name in sorted(found["methods"], key=lambda name: name not in _FEEDERS):
                fed = [_Parameter(**each) for each in found["methods"][name]]
                if name.strip("_").startswith(_FEEDERS) and (masks := _with_masks(fed, strict)):
                    code = f"metric = {owner}({{}}); metric.{name}({{}}); metric{step}"
                    return code, [made, masks, *last]
    raise InputError(f"{callee} has no two parameters for the masks")


def _with_masks(parameters: Sequence[_Parameter], strict: bool = False) -> list[_Parameter]:
    """Mark the two that take the masks. If `strict`, their names must say so."""
    free = [it for it in parameters if it.role in ("", "label", "other") or abs(side(it.name)) == 2]
    free = [it for it in free if it.required or it.default is None]
    if len(free) < 2 and not strict:  # as in (p, q)
        free = [it for it in parameters if it.required]
    if len(free) < 2:
        return []
    two = free[:2]
    required = [it for it in free if it.required]
    pool = required if len(required) > 1 else free
    ends = [max(pool, key=lambda it: side(it.name)), min(pool, key=lambda it: side(it.name))]
    if side(ends[0].name) - side(ends[1].name) > abs(side(two[0].name) - side(two[1].name)) + 1:
        two = sorted(ends, key=free.index)  # as in (image, pred, gt)
    first, second = (side(it.name) for it in two)
    plain = {words(it.name) for it in two} == {"x", "y"}  # alone, these say nothing
    if strict and first == second:
        return []
    order = (
        ("prediction", "reference") if first > second and not plain else ("reference", "prediction")
    )
    masks = dict(zip((it.name for it in two), order, strict=True))
    return [replace(it, mask=masks.get(it.name, "")) for it in parameters]


def _values(
    parameter: _Parameter, metric: Metric, form: Form, every: Sequence[_Parameter], named: bool
) -> Sequence[str]:
    """Return what to try for one parameter. If `named`, the function bears the metric's name."""
    if parameter.mask:
        code = form.reference if parameter.mask == "reference" else ""
        return [(code or form.code).format(parameter.mask)]
    default, number, purpose = parameter.default, metric.parameter, parameter.role
    roles = {each.role for each in every if not each.mask}
    takes = metric.row.parameter.name if metric.row.parameter else ""
    if purpose == "spacing":
        return _SPACINGS
    if takes == "tolerance" and (
        purpose == "tolerance" or (purpose == "threshold" and "tolerance" not in roles)
    ):
        return [f"{number:g}", f"[{number:g}]", f"[{number:g}, {number:g}]"]
    if purpose == "percentile" and (takes == "percentile" or parameter.required):
        percent = (number if takes == "percentile" else None) or 100
        if default in (percent, percent / 100) or (default is None and percent == 100):
            return [_KEPT]
        if named and number and isinstance(default, float):
            return [_KEPT]  # an hd95 that takes another percentile by default is to be found out
        ways = [f"{percent:g}", f"{percent / 100:g}"]
        return ways[::-1] if isinstance(default, float) and default <= 1 else ways
    if purpose == "classes":
        return [_KEPT] if default in (None, 1, 2) else ["2", "1"]
    if purpose == "label" and (parameter.required or isinstance(default, float | list)):
        return (
            [_KEPT]
            if default in (1, [1])
            else ["[1]", "1"][:: 1 if isinstance(default, list) else -1]
        )
    if purpose == "device":
        return [_KEPT] if default is None else ["'cpu'"]
    unknown = not purpose and metric.row.family == "distance"
    spacings = _SPACINGS[:2] if unknown and "spacing" not in roles else ()
    if not parameter.required:
        return [*(spacings if default is None or isinstance(default, list) else ()), _KEPT]
    known = {"threshold": ["0.5"], "connectivity": ["1"], "tolerance": ["1"]}.get(purpose)
    if unknown and takes == "tolerance" and not roles & {"tolerance", "threshold"}:
        return [f"{number:g}", *spacings]
    return known or [*spacings, *_PLACEHOLDERS]


def _arguments(parameters: Sequence[_Parameter], values: Iterator[str]) -> str:
    """Give the masks by position where that can be, and all else by name."""
    arguments, in_order = [], True
    for each, value in zip(parameters, values, strict=False):
        by_position = each.kind == "POSITIONAL_ONLY" or (each.mask and each.kind != "KEYWORD_ONLY")
        in_order = in_order and bool(by_position) and value != _KEPT
        if value != _KEPT:
            arguments.append(value if in_order or each.kind == _OPEN else f"{each.name}={value}")
    return ", ".join(arguments)


def likely(source: str) -> tuple[list[Form], list[Form]]:
    """Return the forms that a source hints at, and the others."""
    hinted = [each for each in FORMS if re.search(each.hint, source)]
    others = [each for each in FORMS if each not in hinted and each.sort not in _ONLY_IF_HINTED]
    return hinted, sorted(others, key=lambda it: "arrays" not in it.sort)  # they import nothing
