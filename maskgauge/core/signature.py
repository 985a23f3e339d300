"""Signatures: lines of ``key=value`` words that say exactly how a number was made."""

import re
from collections.abc import Iterable

# What a signature may state beside a convention's fields.
OTHER_KEYS = {
    *("metric", "empty", "maskgauge", "convention", "protocol"),
    *("adapter", "library", "version", "source", "suite", "run"),
    *("background", "ignore", "ignore_edge", "axes", "average"),
    *(f"lesion_{key}" for key in ("values", "connectivity", "dilation", "group", "small", "dust")),
    *(f"lesion_{key}" for key in ("bridges", "match", "iou", "ties", "penalty", "nothing")),
}


def signature(*parts: str, **stated: object) -> str:
    """Join other signatures and then each keyword. What is empty or None is left out."""
    words = (f"{key}={value}" for key, value in stated.items() if value not in (None, ""))
    return " ".join(filter(None, (*parts, *words)))


def label_signature(background: int | None, ignore: Iterable[int]) -> str:
    """State a background other than 0, and ignored labels, at whose edge a mask has a border."""
    ignored = "+".join(map(str, sorted(set(ignore))))
    return signature(
        background="none" if background is None else background or None,
        ignore=ignored,
        ignore_edge=ignored and "border",
    )


def parse_signature(line: str) -> list[tuple[str, str]]:
    """Return each key and value, in order. Commas and quotes round a word are not part of it."""
    return re.findall(r"(\w+)=([^\s,;'\"()]+)", line)
