"""The user's own function, under audit. It has no row in the table: an audit makes one."""

import inspect
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

_SPACING = re.compile(r"spac|sampling|voxel|pixel|pixdim|resolution|zoom", re.IGNORECASE)
_NOT_SPACING = re.compile(r"percent|quantile|toler|thresh|label|connect|^(q|tau|tol|eps)$")

# Other ways to hand over the inputs, for a function that fails on the usual one.
_FORMS = {
    "usual": "",
    "array": "spacing = np.array(spacing)",
    "tensors": "import torch\n"
    "reference, prediction = map(torch.from_numpy, (reference, prediction))",
}

_script = ModuleType("audited_script")
_loaded: dict[str, Any] = vars(_script)


def prepare(setup: str, name: str, file: str = "", folder: str = "", **_: str) -> dict[str, Any]:
    """Run the code that defines `name`. Return the call that its signature asks for."""
    sys.dont_write_bytecode = True  # the user's folder is left as it was
    if file:
        sys.path.insert(0, folder)
        sys.modules[_script.__name__], _script.__file__ = _script, file
    try:
        exec(compile(setup, file or "<audit>", "exec"), _loaded)
    except SystemExit:
        raise ImportError(
            'it runs as a script: put that under `if __name__ == "__main__"`'
        ) from None
    function = eval(name, _loaded)
    spacing = _spacing_argument(function)
    if getattr(function, "__globals__", {}).get("__name__") == "__main__":
        function.__globals__["__name__"] = _script.__name__  # or it would pass for the worker
    _loaded["__call"] = f"{name}(reference, prediction{spacing})"
    torch = "torch" in sys.modules or (file and b"torch" in Path(file).read_bytes())
    forms = {key: code for key, code in _FORMS.items() if key != "tensors" or torch}
    clash = bool({"reference", "prediction", "spacing", "before"} & set(_loaded))
    return {
        "call": _loaded["__call"],
        "forms": forms,
        "clash": clash,
        "takes_spacing": spacing != "",
    }


def calls(
    reference: Any, prediction: Any, spacing: tuple[float, ...], form: str = "usual", **_: str
) -> dict[str, Any]:
    if _loaded["__call"].endswith("prediction)") and set(spacing) != {1}:
        raise NotImplementedError("the function takes no spacing")

    def call() -> Any:
        names = {**_loaded, "reference": reference, "prediction": prediction, "spacing": spacing}
        names |= {"np": np, "__name__": None}  # these lines are no part of the audited code
        exec(_FORMS[form], names)
        value = eval(_loaded["__call"], names)
        if value is None:
            raise NotImplementedError("it returns None")
        try:
            return float(value.item() if hasattr(value, "item") else value)
        except (TypeError, ValueError, RuntimeError):
            raise TypeError(f"it returned {_described(value)}, not one number") from None

    return {"*": lambda metric, convention: call()}


def _described(value: Any) -> str:
    shape = getattr(value, "shape", None)
    return f"an array of shape {tuple(shape)}" if shape else f"a {type(value).__name__}"


def _spacing_argument(function: Any) -> str:
    """Return the text that passes the spacing, or none if `function` takes only the masks."""
    if not callable(function):
        raise TypeError(f"it is a {type(function).__name__}, not a function")
    signature = inspect.signature(function)
    text, extra, named = "", [], {}
    rest = list(signature.parameters.values())[2:]
    found = next((each for each in rest if _SPACING.search(each.name)), None)
    if found and (found is not rest[0] or found.kind is found.KEYWORD_ONLY):
        text, named = f", {found.name}=spacing", {found.name: None}
    elif found or (rest and _may_be_spacing(rest[0])):
        text, extra = ", spacing", [None]
    try:
        signature.bind(None, None, *extra, **named)
    except TypeError as error:
        raise TypeError(
            f"it must take (reference, prediction) or (reference, prediction, spacing): {error}"
        ) from None
    return text


def _may_be_spacing(third: inspect.Parameter) -> bool:
    return (
        third.kind in (third.POSITIONAL_ONLY, third.POSITIONAL_OR_KEYWORD)
        and not _NOT_SPACING.search(third.name.lower())
        and (third.default is third.empty or third.default is None or np.ndim(third.default) == 1)
    )
