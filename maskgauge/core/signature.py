"""Signatures: lines of ``key=value`` words that say exactly how a number was made."""

import re


def signature(*parts: str, **stated: object) -> str:
    """Join other signatures and then each keyword. What is empty or None is left out."""
    words = (f"{key}={value}" for key, value in stated.items() if value not in (None, ""))
    return " ".join(filter(None, (*parts, *words)))


def parse_signature(line: str) -> list[tuple[str, str]]:
    """Return each key and value, in order. Commas and quotes round a word are not part of it."""
    return re.findall(r"(\w+)=([^\s,;'\"()]+)", line)
