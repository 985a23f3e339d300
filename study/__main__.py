"""``python -m study measure NAME`` saves a study's data, and ``render`` writes the pages."""

import argparse
import sys
from pathlib import Path

from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.files import write_atomically
from study.pages import ON_THE_RUN, STUDIES, Page, data_folder, front, module, quoting

RESULTS = Path("results")


def measure(root: Path, names: list[str]) -> None:
    for name in names:
        if name not in ON_THE_RUN[1:]:
            data_folder(root, name).mkdir(parents=True, exist_ok=True)
            module(name).measure(data_folder(root, name))


def render(root: Path, names: list[str]) -> None:
    pages = [Page.of(root, name) for name in names]
    files: dict[str, str | bytes] = {}
    for page in pages:
        files |= page.texts() | page.pictures()
    if names == list(STUDIES):
        files |= front(pages)
        for old in (*root.glob("*.md"), *root.glob("tables/*"), *root.glob("figures/*")):
            if root == RESULTS and old.relative_to(root).as_posix() not in files:
                old.unlink()
        if root == RESULTS:
            readme = Path("README.md")
            write_atomically(readme, quoting(readme.read_text(encoding="utf-8"), root))
    for path, content in files.items():
        write_atomically(root / path, content)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m study", description=__doc__)
    parser.add_argument("job", choices=["measure", "render"])
    parser.add_argument("name", nargs="?", choices=STUDIES, help="all by default")
    parser.add_argument("--into", type=Path, default=RESULTS, metavar="DIR")
    arguments = parser.parse_args()
    try:
        job = measure if arguments.job == "measure" else render
        job(arguments.into, [arguments.name] if arguments.name else list(STUDIES))
    except MaskgaugeError as error:
        sys.exit(f"study: {error}")
