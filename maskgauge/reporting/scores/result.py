"""What `score` returns, and the files that it is saved in."""

import html
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from maskgauge.core.errors import InputError
from maskgauge.core.files import write_atomically
from maskgauge.core.table import Table, Tabular
from maskgauge.datasets import store
from maskgauge.datasets.ranking import Ranking, rank_methods
from maskgauge.datasets.records import PairScore
from maskgauge.datasets.results import Scores
from maskgauge.reporting.formats import (
    markdown_text,
    to_csv,
    to_markdown,
    to_terminal,
    wrapped,
)
from maskgauge.reporting.scores.findings import findings
from maskgauge.reporting.scores.gaps import cliffs_table, gaps_table
from maskgauge.reporting.scores.libraries import libraries_table
from maskgauge.reporting.scores.means import (
    ROW_COLUMNS,
    inputs_table,
    means_table,
    problems_table,
    rows_table,
)
from maskgauge.reporting.scores.paragraph import methods_paragraph
from maskgauge.reporting.scores.rankings import ranks_table, tests_table, winners_table

_MOST_ROWS = 30


@dataclass(frozen=True, kw_only=True, repr=False)
class ScoredDataset(Tabular):
    """A dataset's values and conclusions. ``print`` gives the gist, `to_frame` every value."""

    scores: Scores

    @cached_property
    def rankings(self) -> list[Ranking]:
        """The methods' ranks for each metric, empty policy and convention."""
        return rank_methods(self.scores)

    @cached_property
    def findings(self) -> list[str]:
        """The conclusions as sentences, the weightiest first, and last what was scored."""
        return findings(self.scores, self.rankings)

    @property
    def methods_paragraph(self) -> str:
        """How the values were made, for a paper."""
        return methods_paragraph(self.scores, self.rankings)

    @property
    def conventions(self) -> list[str]:
        """The conventions' names, as the tables give them."""
        return list(self.scores.settings.conventions)

    @property
    def errors(self) -> list[str]:
        """The file and the cause, for each pair that could not be scored."""
        return self.scores.errors

    def table(self) -> Table:
        """Return one row for each method, case, label, convention and metric."""
        return rows_table(self.scores)

    def tables(self) -> list[Table]:
        """Return every table that has rows, apart from `table`."""
        scores, rankings = self.scores, self.rankings
        tables = [
            winners_table(scores, rankings),
            means_table(scores, by_label=False),
            *([means_table(scores, by_label=True)] if self._labels > 1 else []),
            gaps_table(scores),
            cliffs_table(scores),
            ranks_table(scores, rankings),
            tests_table(scores, rankings),
            libraries_table(scores),
            problems_table(scores),
            inputs_table(scores),
        ]
        return [table for table in tables if table.rows]

    def text(self, *, details: bool = False) -> str:
        """Return the conclusions and the main tables or, with `details`, everything."""
        *conclusions, scope = self.findings
        blocks = [
            "\n".join([wrapped(scope), *(wrapped(each, "- ") for each in conclusions), ""]),
            *map(to_terminal, self.tables() if details else self._main_tables()),
        ]
        if details:
            blocks.append(f"Methods\n\n{wrapped(self.methods_paragraph)}\n")
        return "\n".join(blocks)

    def to_markdown(self) -> str:
        """Return the conclusions, the methods paragraph and `tables`."""
        bullets = "".join(f"- {markdown_text(finding)}\n" for finding in self.findings)
        paragraph = markdown_text(self.methods_paragraph)
        opening = f"# Conclusions\n\n{bullets}\n# Methods\n\n{paragraph}\n\n# Tables\n"
        return "\n".join([opening, *map(to_markdown, self.tables())])

    @property
    def _labels(self) -> int:
        return len({entry.label for entry in self.scores.every_entry()})

    def _main_tables(self) -> list[Table]:
        scores = self.scores
        rows = len(scores.entries) * len(scores.settings.metrics)
        by_label = self._labels > 1 and self._labels * rows <= _MOST_ROWS
        # With one case there is no bootstrap, and the findings name every winner.
        tables = [winners_table(scores, self.rankings)] if len(scores.cases) > 1 else []
        if rows <= _MOST_ROWS or not (self.rankings and tables):
            tables.append(means_table(scores, by_label=by_label))
        return [table for table in (*tables, libraries_table(scores)) if table.rows]

    def __repr__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{html.escape(finding)}</li>" for finding in self.findings)
        return "\n".join([f"<ul>{items}</ul>", *(table.to_html() for table in self._main_tables())])


@dataclass(frozen=True, kw_only=True)
class Output:
    """The CSV file that was asked for, and the files of ours that lie beside it."""

    csv: Path

    def beside(self, suffix: str) -> Path:
        return self.csv.with_suffix(f".maskgauge.{suffix}")

    def check(self) -> None:
        """Refuse, before any work, to replace a file that is not an earlier scoring."""
        if self.csv.suffix.lower() != ".csv" or self.csv.is_dir():
            raise InputError(f"the output must be a file that ends in .csv, not {self.csv}")
        store.SCORING.reserve(self.beside("jsonl"))
        if self.csv.exists():
            with self.csv.open("rb") as file:
                start = file.read(200)
            if start and not start.startswith(",".join([*ROW_COLUMNS, "unit", "empty"]).encode()):
                raise InputError(f"{self.csv} exists and is not a scoring: choose another name")

    def earlier(self) -> Iterator[PairScore]:
        """Yield the pairs of the last scoring here, and of a job that was interrupted."""
        with suppress(InputError):  # Missing or damaged, it only means measuring again.
            yield from store.load(self.beside("jsonl")).pairs
        yield from store.read_journal(self.beside("partial"))

    def write(self, result: ScoredDataset) -> None:
        store.save(result.scores, self.beside("jsonl"))
        write_atomically(self.csv, to_csv(result.table()))
        write_atomically(self.beside("md"), result.to_markdown())
        self.beside("partial").unlink(missing_ok=True)


def load_scores(path: str | os.PathLike[str]) -> ScoredDataset:
    """Open what ``maskgauge score -o FILE.csv`` saved. The masks are not needed.

    Parameters
    ----------
    path
        The CSV file, or the ``.maskgauge.jsonl`` file beside it.
    """
    given = Path(path)
    saved = Output(csv=given).beside("jsonl") if given.suffix.lower() == ".csv" else given
    return ScoredDataset(scores=store.load(saved))
