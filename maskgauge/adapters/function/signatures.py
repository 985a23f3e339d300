"""What a function, a method or a class asks for, as plain data."""

import functools
import inspect
import numbers
import textwrap
from typing import Any

from .absent import StandIn

_MOST_SOURCES = 30


def described(name: str, names: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters on the way to a value of `name`, and the source that computes it.

    For a class's member, `constructor` is the class's own, and `methods` has the others'.
    `parameters` is None for a property.
    """
    holder, _, member = name.rpartition(".")
    owner, target = eval(holder or "None", names), eval(name, names)
    if isinstance(target, StandIn):
        target()
    found: dict[str, Any] = {"callee": name}
    if inspect.isclass(target):
        holder, owner, member = name, target, _entry(target)
        target = getattr(owner, member)
        found["callee"] = f"{name}.{member}"
    unbound = inspect.isclass(owner) and not isinstance(
        inspect.getattr_static(owner, member), (staticmethod, classmethod)
    )
    if unbound:
        methods = inspect.getmembers(owner, inspect.isfunction)
        found["constructor"] = (
            _parameters(owner.__init__, 1) if owner.__init__ is not object.__init__ else []
        )
        found["methods"] = {key: _parameters(each, 1) for key, each in methods if key[0] != "_"}
    if isinstance(target, (property, functools.cached_property)):
        getter = target.fget if isinstance(target, property) else target.func
        return {**found, "parameters": None, "sources": _sources(getter, owner)}
    if not callable(target):
        raise TypeError(f"it is a {type(target).__name__}, not a function")
    if not inspect.isroutine(target) and hasattr(target, "forward"):
        target = target.forward
    scope = getattr(target, "__globals__", {})
    if scope.get("__name__") == "__main__":
        scope["__name__"] = names["__name__"]  # or it would pass for the worker
    parameters = _parameters(target, int(unbound))
    return {**found, "parameters": parameters, "sources": _sources(target, owner)}


def _entry(owner: type) -> str:
    """Return the method that calling an instance leads to."""
    for name in ("forward", "__call__"):
        if any(name in vars(each) for each in owner.__mro__):
            return name
    methods = [name for name in vars(owner) if name[0] != "_"]
    raise TypeError(
        f"it is a class: name a method, as in {owner.__name__}.{[*methods, 'method'][0]}"
    )


def _parameters(function: Any, skipped: int) -> list[dict[str, Any]]:
    try:
        listed = list(inspect.signature(_undecorated(function)).parameters.values())
    except ValueError:  # compiled code
        listed = [inspect.Parameter("masks", inspect.Parameter.VAR_POSITIONAL)]
    spread = any(each.kind is each.VAR_POSITIONAL for each in listed)
    named = [it for it in listed if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)][skipped:]
    if spread and not named:
        named = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in "ab"]
    named += [each for each in listed if each.kind is each.VAR_KEYWORD]
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "required": each.default is each.empty and each.kind is not each.VAR_KEYWORD,
            "default": _plain(each.default),
            "annotation": "" if each.annotation is each.empty else str(each.annotation),
        }
        for each in named
    ]


def _undecorated(function: Any) -> Any:
    """Return the function to which a wrapper without `functools.wraps` hands its ``*args``."""
    if not inspect.isfunction(function) or function.__code__.co_argcount:
        return function
    held = list(filter(inspect.isfunction, inspect.getclosurevars(function).nonlocals.values()))
    inner = [each for each in held if each is not function]
    spreads = function.__code__.co_flags & inspect.CO_VARARGS
    return _undecorated(inner[0]) if spreads and len(inner) == 1 else function


def _plain(value: Any) -> Any:
    """Return a number, a list of numbers, a flag or None as it is, and anything else as text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, (tuple, list)) or getattr(type(value), "__name__", "") == "ndarray":
        return [_plain(each) for each in value] if getattr(value, "ndim", 1) else float(value)
    return type(value).__name__


def _sources(function: Any, owner: Any) -> dict[str, str]:
    """Return the source of `function`, and of those in its module or class that it leads to."""
    function = inspect.unwrap(_undecorated(getattr(function, "func", function)))
    function = function if inspect.isroutine(function) else function.__call__
    reached = [function, *([owner.__init__] if inspect.isclass(owner) else [])]
    sources: dict[str, str] = {}
    for each in reached:
        try:
            sources.setdefault(each.__name__, textwrap.dedent(inspect.getsource(each)))
        except (OSError, TypeError):
            continue
        for name in getattr(getattr(each, "__code__", None), "co_names", ()):
            other = getattr(each, "__globals__", {}).get(name, getattr(owner, name, None))
            near = inspect.isfunction(other) and other.__module__ == each.__module__
            if near and other not in reached and len(reached) < _MOST_SOURCES:
                reached.append(other)
    return sources
