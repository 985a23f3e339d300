"""Which of several returned numbers is the metric. Names decide, and never which one passes."""

import ast
import contextlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence

from maskgauge.core.metric import Metric
from maskgauge.harness.functions.words import closest

_WRAPPERS = ("array", "asarray", "tuple", "list", "tensor", "stack", "hstack")


def names(paths: Sequence[str], sources: Mapping[str, str]) -> list[dict[str, str]]:
    """Return what each number is called, from the most direct evidence to the least.

    A key or a field is its own name. An item of a tuple bears that of the variable that is
    returned, and then that of the function which computed it.
    """
    places = [found[1] for path in paths if (found := re.match(r"\[(\d+)\]", path))]
    count = 1 + max(map(int, places), default=-1)
    trees = {}
    for name, source in sources.items():
        with contextlib.suppress(SyntaxError):  # the line of a lambda
            trees[name] = ast.parse(source)
    first = next(iter(trees.values()), ast.Module([], []))
    lists = [each for each in _returned(first, trees, 3) if len(each) == count]

    def called(path: str, level: int) -> str:
        index = re.match(r"\[(\d+)\]", path)
        said = [each[int(index[1])][level] for each in lists] if index else []
        return " ".join([*dict.fromkeys(said), re.sub(r"\[\d+\]", " ", path)]).strip()

    return [{path: called(path, level) for path in paths} for level in (0, 1)]


def chosen(
    same: Mapping[str, float],
    apart: Mapping[str, float],
    sources: Mapping[str, str],
    metric: Metric,
    classes: bool,
) -> list[str]:
    """Return the paths that may be `metric`, given the numbers for identical and unlike masks."""
    paths = list(apart)
    for called in names(paths, sources):
        if len(paths) > 1 and (some := closest({it: called[it] for it in paths}, metric)):
            paths = some
    if len(paths) == 2 and paths[1] == "[1]".join(paths[0].rsplit("[0]", 1)) and classes:
        return paths[1:]  # the background, and the mask
    if len(paths) > 1 and metric.length_power:
        # A number that is 1 for identical masks, and less for others, is a share and no length.
        return [
            path
            for path in paths
            if not any(
                math.isclose(same.get(path, 0), top, rel_tol=1e-3) and apart[path] < top
                for top in (1, 100)
            )
        ] or paths
    if len(paths) > 1 and metric.best:
        return [path for path in paths if not same.get(path) == 0 < apart[path] - 1] or paths
    return paths


def _returned(
    function: ast.AST, others: Mapping[str, ast.Module], depth: int
) -> Iterator[list[tuple[str, str]]]:
    """Yield each sequence that is returned, as the name and the origin of each item."""
    assigned: dict[str, list[ast.expr]] = {}
    appended: dict[str, list[ast.expr]] = {}
    nodes = sorted(ast.walk(function), key=lambda node: getattr(node, "lineno", 0))
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                assigned.setdefault(name, []).append(value)
            case ast.Assign(targets=[ast.Subscript(ast.Name(id=name), ast.Constant(index))]):
                if index == len(appended.setdefault(name, [])):  # filled in order, as by append
                    appended[name].append(node.value)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append"), args=[value]):
                appended.setdefault(name, []).append(value)

    def item(node: ast.expr) -> tuple[str, str]:
        origins = assigned.get(node.id, []) if isinstance(node, ast.Name) else []
        return _said(node), " ".join(map(_said, origins))

    def sequences(node: ast.expr | None, steps: int) -> Iterator[list[tuple[str, str]]]:
        match node:
            case ast.Tuple(elts=items) | ast.List(elts=items):
                yield list(map(item, items))
            case ast.Name(id=name) if steps:
                yield list(map(item, appended.get(name, [])))
                for value in assigned.get(name, []):
                    yield from sequences(value, steps - 1)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name), args=arguments):
                if name in _WRAPPERS and arguments:
                    yield from sequences(arguments[0], steps)
                elif name in others and depth:
                    yield from _returned(others[name], others, depth - 1)

    for node in nodes:
        if isinstance(node, ast.Return):
            yield from sequences(node.value, 3)
        elif isinstance(node, ast.Lambda):
            yield from sequences(node.body, 3)


def _said(node: ast.expr) -> str:
    """Return the name that an expression goes by: ``np.mean(hd95s)`` is about ``hd95s``."""
    match node:
        case ast.Call(
            func=ast.Attribute(value=ast.Name(id="np" | "numpy" | "torch")), args=[of, *_]
        ):
            return _said(of)
        case ast.Call(func=ast.Name(id="float" | "round" | "sum" | "max"), args=[of, *_]):
            return _said(of)
        case ast.Call(func=ast.Attribute(value=of, attr="item" | "mean" | "numpy" | "cpu")):
            return _said(of)
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
        case ast.BinOp(left=of):
            return _said(of)
        case ast.Constant():
            return ""
    return ast.unparse(node)
