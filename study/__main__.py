"""``python -m study measure NAME`` saves a study's data, and ``render`` writes its pages."""

import argparse
import sys
from pathlib import Path

from maskgauge.core.errors import MaskgaugeError
from maskgauge.core.files import write_atomically
from study import pages


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m study", description=__doc__)
    parser.add_argument("job", choices=["measure", "render"])
    parser.add_argument("name", nargs="?", choices=pages.STUDIES, help="all by default")
    parser.add_argument("--into", type=Path, default=Path("results"), metavar="DIR")
    arguments = parser.parse_args()
    root: Path = arguments.into
    names = [arguments.name] if arguments.name else list(pages.STUDIES)
    if arguments.job == "measure":
        for name in names:
            if name not in pages.ON_THE_RUN[1:]:
                pages.data_folder(root, name).mkdir(parents=True, exist_ok=True)
                pages.module(name).measure(pages.data_folder(root, name))
        return
    texts, pictures = pages.texts(root, names), pages.pictures(root, names)
    for path, content in (texts | pictures).items():
        write_atomically(root / path, content)
    if not arguments.name:
        for stale in (*root.glob("*.md"), *root.glob("tables/*"), *root.glob("figures/*")):
            if stale.relative_to(root).as_posix() not in texts | pictures:
                stale.unlink()


if __name__ == "__main__":
    try:
        main()
    except MaskgaugeError as error:
        sys.exit(f"study: {error}")
