"""A short script that repeats one call with the library alone, cut from its adapter's source."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maskgauge.adapters.table import Adapter
from maskgauge.core.metric import Metric
from maskgauge.core.pair import MaskPair
from maskgauge.harness.functions.excerpts import bound, needed
from maskgauge.harness.functions.rows import is_function, script
from maskgauge.harness.runs.packed import pack

_MOST_BLOCKS = 12


def snippet(adapter: Adapter, metric: Metric, inputs: str) -> str:
    """Return a script that prints what `adapter` gives for `metric`, which it must offer.

    `inputs` is code that sets ``reference``, ``prediction`` and ``spacing``, and may use ``np``.

    Examples
    --------
    >>> from maskgauge.adapters.table import adapter
    >>> pair = MaskPair.of([[True, False, False]], [[False, False, True]])
    >>> exec(snippet(adapter("skimage"), Metric.parse("hd"), spelled(pair)))
    2.0
    """
    call = adapter.call(metric)
    assert call, f"{adapter.name} does not offer {metric}"
    if is_function(adapter):
        return script(adapter, metric, inputs)
    module = ast.parse(adapter.file.read_bytes())
    (key, arguments), options = call, dict(adapter.options)
    whole = f"print(calls(reference, prediction, spacing, **{options})[{key!r}](*{arguments}))"
    statements = _only_call(module, key, arguments, options) or module.body + ast.parse(whole).body
    imports = [each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]
    lines = [line for line in map(ast.unparse, imports) if "__future__" not in line]
    code = ast.unparse(ast.Module([each for each in statements if each not in imports], []))
    header = "\n".join(dict.fromkeys(["import numpy as np", *lines]))
    future = "from __future__ import annotations\n" if len(lines) < len(imports) else ""
    return f"{future}{header}\n\n{inputs}\n\n{code.strip()}\n"


def spelled(pair: MaskPair) -> str:
    """Return code that builds `pair`: slices if a few will do, else compressed bytes."""
    if code := sliced(pair):
        return code
    lines = ["import base64, bz2"]
    for name, mask in (("reference", pair.reference), ("prediction", pair.prediction)):
        lines += [
            f"{name} = bz2.decompress(base64.b64decode({pack(mask)!r}))",
            f"{name} = np.frombuffer({name}, {mask.dtype.str!r}).reshape{mask.shape}.copy()",
        ]
    return "\n".join([*lines, f"spacing = {pair.spacing}"])


def sliced(pair: MaskPair) -> str | None:
    """Return code that builds `pair` from a few slices, if a few are enough."""
    lines = []
    for name, mask in (("reference", pair.reference), ("prediction", pair.prediction)):
        lines.append(f"{name} = np.zeros({mask.shape}, {mask.dtype.name!r})")
        left = mask != 0
        for _ in range(_MOST_BLOCKS):
            if left.any():
                block, value = _first_block(mask, left)
                left[block] = False
                where = ", ".join(f"{each.start}:{each.stop}" for each in block)
                lines.append(f"{name}[{where}] = {value!r}")
        if left.any():
            return None
    return "\n".join([*lines, f"spacing = {pair.spacing}"])


def _first_block(mask: NDArray[Any], left: NDArray[np.bool_]) -> tuple[tuple[slice, ...], Any]:
    """Grow a box of one value from the first voxel that is left."""
    first = np.unravel_index(left.argmax(), left.shape)
    block = [slice(int(index), int(index) + 1) for index in first]
    for axis in reversed(range(mask.ndim)):
        while (stop := block[axis].stop) < mask.shape[axis]:
            beyond = [*block[:axis], slice(stop, stop + 1), *block[axis + 1 :]]
            if (mask[tuple(beyond)] != mask[first]).any():
                break
            block[axis] = slice(block[axis].start, stop + 1)
    return tuple(block), mask[first].item()


def _only_call(
    module: ast.Module, key: str, arguments: Sequence[Any], options: Mapping[str, Any]
) -> list[ast.stmt] | None:
    """Return the statements that one lambda of ``calls`` needs, if the module has that form."""
    calls = next((each for each in module.body if getattr(each, "name", "") == "calls"), None)
    if not isinstance(calls, ast.FunctionDef):
        return None
    *body, last = calls.body
    parameters = [each.arg for each in calls.args.args]
    plain = [each for each in body if not isinstance(each, ast.FunctionDef)]
    if (
        parameters[:3] != ["reference", "prediction", "spacing"]
        or any(isinstance(node, ast.Return) for each in plain for node in ast.walk(each))
        or not (isinstance(last, ast.Return) and isinstance(last.value, ast.Dict))
    ):
        return None
    keys = [getattr(each, "value", None) for each in last.value.keys]
    chosen = dict(zip(keys, last.value.values, strict=True)).get(key)
    if not isinstance(chosen, ast.Lambda):
        return None
    given = zip(chosen.args.args, arguments, strict=False)
    ending = [f"{name.arg} = {value!r}" for name, value in given]
    ending.append(f"print(float({ast.unparse(chosen.body)}))")
    defaults = zip(parameters[::-1], map(ast.unparse, calls.args.defaults[::-1]), strict=False)
    settings = dict(defaults) | {name: repr(value) for name, value in options.items()}
    assigned = ast.parse("\n".join(f"{name} = {value}" for name, value in settings.items())).body
    earlier = [each for each in [*module.body, *assigned, *body] if each is not calls]
    lines = [*map(_bare, earlier), *(end := ast.parse("\n".join(ending)).body)]
    acting = [each for each in lines if not bound(each) and not _is_inert(each)]
    return needed(lines, set(), acting + end)


def _bare(statement: ast.stmt) -> ast.stmt:
    """Drop a function's annotations, and a cache that one call has no use for."""
    if isinstance(statement, ast.FunctionDef):
        statement.returns = None
        statement.decorator_list = [
            each for each in statement.decorator_list if ast.unparse(each) != "cache"
        ]
        for node in ast.walk(statement):
            if isinstance(node, ast.arg):
                node.annotation = None
    return statement


def _is_inert(statement: ast.stmt) -> bool:
    """Whether it is a docstring, or the adapter's own refusal of an input."""
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.If(body=[ast.Raise()], orelse=[]):
            return True
    return False
