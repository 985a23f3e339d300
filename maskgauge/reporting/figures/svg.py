"""SVG for a scoring's figures. Matplotlib would take longer than all the rest of its report."""

import html

from maskgauge.reporting.formats import printable

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

_LONGEST_NAME = 28


def element(tag: str, content: str = "", **attributes: object) -> str:
    """Return an element. An underscore in an attribute's name stands for a hyphen."""
    listed = (
        f' {name.replace("_", "-")}="{round(value, 2) if isinstance(value, float) else value}"'
        for name, value in attributes.items()
    )
    return f"<{tag}{''.join(listed)}>{content}</{tag}>"


def text(words: str, x: float, y: float, anchor: str = "start", **attributes: object) -> str:
    """Return a line of text, whose middle is at the height `y`."""
    content = html.escape(printable(words))
    return element("text", content, x=x, y=y + 3.2, text_anchor=anchor, **attributes)


def short(name: str) -> str:
    """Return a name that fits beside a figure. Names differ mostly at their ends."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def image(parts: list[str], width: float, height: float) -> bytes:
    """Return a whole file."""
    style = {"font_family": "system-ui, sans-serif", "font_size": 9}
    names = "http://www.w3.org/2000/svg"
    return element("svg", "".join(parts), xmlns=names, width=width, height=height, **style).encode()
