"""The one exception family that maskgauge raises on purpose."""

import difflib
from collections.abc import Iterable


class MaskgaugeError(Exception):
    """The job could not be done. The message is one line that names the cause."""


class InputError(MaskgaugeError, ValueError):
    """A mask, file or argument cannot be measured as it is."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among `known`, with the nearest that is."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(choices)}"
    return InputError(f"unknown {what} {name!r}: {hint}")
