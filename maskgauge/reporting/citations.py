"""BibTeX for the libraries that tables name in their signatures."""

import re
from importlib import resources

from maskgauge._version import __version__
from maskgauge.adapters.table import adapters
from maskgauge.core.signature import parse_signature
from maskgauge.core.table import Table
from maskgauge.reporting.latex import latex_text

# An entry of references.bib, up to its closing brace.
_PAPER = re.compile(r"@\w+\{(.+?),\n.*?(?=^\})", re.DOTALL | re.MULTILINE)


def to_bibtex(*tables: Table) -> str:
    """Cite each library that the tables ran or whose convention they follow, and maskgauge.

    Parameters
    ----------
    *tables
        Any of `tables`, or a result's ``table()``.

    Returns
    -------
    str
        BibTeX entries under the libraries' names to pip, with the versions that were run. Where
        the authors ask for a paper to be cited, the entry is that paper.
    """
    versions: dict[str, dict[str, None]] = {"maskgauge": {}}
    for line in (line for table in tables for line in table.signature):
        stated = dict(parse_signature(line))
        if preset := adapters().get(stated.get("convention", "")):
            versions.setdefault(preset.distribution, {})
        if "library" in stated:
            versions.setdefault(stated["library"], {})[stated.get("version", "")] = None
        if "maskgauge" in stated:
            versions["maskgauge"][stated["maskgauge"]] = None
    versions["maskgauge"] = versions["maskgauge"] or {__version__: None}
    text = resources.files(__package__).joinpath("references.bib").read_text(encoding="utf-8")
    papers = {found[1]: found[0] for found in _PAPER.finditer(text)}
    entries = []
    for name, used in sorted(versions.items()):
        key, shown = re.sub(r"[^a-z0-9-]", "-", name.lower()), latex_text(name)
        software = f"@misc{{{key},\n  key = {{{key}}},\n  title = {{{{{shown}}}}},\n"
        listed = latex_text(", ".join(filter(None, used)))
        note = f"  note = {{Python package {{{shown}}}{f', version {listed}' * bool(listed)}}},\n"
        entries.append(f"{papers.get(key, software)}{note}}}\n")
    return "\n".join(entries)
