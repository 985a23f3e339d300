"""What `score` returns, and the files that it is saved in."""

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from maskgauge.core.table import Table, Tabular
from maskgauge.datasets import store
from maskgauge.datasets.analysis import Analysis
from maskgauge.datasets.results import Scores
from maskgauge.datasets.statistics.averaging import Grid
from maskgauge.datasets.statistics.comparing import Losses
from maskgauge.datasets.statistics.estimates import Estimates
from maskgauge.datasets.statistics.ranking import Ranking, rank_methods, rank_overall
from maskgauge.reporting.formats import (
    markdown_text,
    to_markdown,
    to_terminal,
    wrapped,
)
from maskgauge.reporting.scores.findings import findings, gist
from maskgauge.reporting.scores.gaps import cliffs_table, gaps_table
from maskgauge.reporting.scores.libraries import libraries_table
from maskgauge.reporting.scores.means import (
    inputs_table,
    means_table,
    problems_table,
    rows_table,
)
from maskgauge.reporting.scores.paper import intervals_table, overview_table, paper_table
from maskgauge.reporting.scores.paragraph import methods_paragraph
from maskgauge.reporting.scores.rankings import (
    overall_table,
    ranks_table,
    tests_table,
    winners_table,
)
from maskgauge.reporting.scores.words import Finding


@dataclass(frozen=True, kw_only=True, repr=False)
class ScoredDataset(Tabular):
    """A dataset's values and conclusions. ``print`` gives the gist, `to_frame` every value."""

    scores: Scores
    analysis: Analysis | None = None

    def analysed(self, **options: Any) -> "ScoredDataset":
        """Return the same values, averaged, ranked or summarised in another way.

        Parameters
        ----------
        **options
            ``average``, ``ranking``, ``weights`` and ``tie_break``, as in `score`. For the
            paper's table, ``summary`` (``"mean"`` or ``"median"``) and ``convention``.

        Returns
        -------
        ScoredDataset
            A result that keeps this one's choice for each option that is not given.
        """
        analysis = Analysis.of(**asdict(self.grid.analysis) | options)
        analysis.check(self.grid.metrics, self.conventions, self.grid.labels)
        return replace(self, analysis=analysis)

    @cached_property
    def rankings(self) -> list[Ranking]:
        """The methods' ranks for each metric, empty policy and convention. Empty after an error."""
        return rank_methods(self.grid)

    @cached_property
    def overall(self) -> list[Ranking]:
        """The same over all the weighted metrics together. The first is the one that is shown."""
        return rank_overall(self.grid, self.rankings)

    @property
    def findings(self) -> list[str]:
        """The conclusions as sentences, the weightiest first, and last what was scored."""
        return list(map(str, self._findings))

    @property
    def summary(self) -> list[str]:
        """The gist of `findings`, in at most five sentences."""
        return gist(self._findings)

    @property
    def methods_paragraph(self) -> str:
        """How the values were made, for a paper."""
        return methods_paragraph(self.grid, self.rankings)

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
        table = rows_table(self.grid)
        return replace(table, rows=list(table.rows))

    def tables(self) -> list[Table]:
        """Return every table that has rows, apart from `table`."""
        made = (make() for label, make in self.makers().items() if label != "scores")
        return [replace(table, rows=list(table.rows)) for table in made if table.rows]

    def makers(self, metrics: Sequence[str] = ()) -> dict[str, Callable[[], Table]]:
        """Return what makes each table, by its label. The paper's is of `metrics`, or of all."""
        grid, scores = self.grid, self.scores
        by_label = {"means-by-label": lambda: means_table(grid, by_label=True)}
        return {
            "winners": lambda: winners_table(grid, self.rankings),
            "means": lambda: means_table(grid, by_label=False),
            **(by_label if len(grid.labels) > 1 else {}),
            "paper": lambda: paper_table(grid, self._estimated(metrics)),
            "intervals": lambda: intervals_table(grid, self._estimated(metrics)),
            "overall": lambda: overall_table(grid, self.rankings, self.overall),
            "gaps": lambda: gaps_table(scores),
            "cliffs": lambda: cliffs_table(scores),
            "ranks": lambda: ranks_table(grid, self.rankings),
            "tests": lambda: tests_table(grid, self.rankings),
            "libraries": lambda: libraries_table(scores),
            "misses": lambda: problems_table(grid),
            "inputs": lambda: inputs_table(scores),
            "scores": lambda: rows_table(grid),
        }

    def text(self, *, details: bool = False) -> str:
        """Return the scores by label and `summary` or, with `details`, everything."""
        sentences = self.findings if details else self.summary
        blocks = [
            to_terminal(overview_table(self.grid, self._estimated())),
            "".join(f"{wrapped(note)}\n" for note in self.scores.protocol_notes),
            "".join(f"{wrapped(sentence, '- ')}\n" for sentence in sentences),
        ]
        if details:
            blocks += map(to_terminal, self._tables_to_read())
            blocks.append(f"Methods\n\n{wrapped(self.methods_paragraph)}\n")
        return "\n".join(filter(None, blocks))

    def to_markdown(self) -> str:
        """Return the conclusions, the methods paragraph and `tables`."""
        sentences = (*self.findings, *self.scores.protocol_notes)
        bullets = "".join(f"- {markdown_text(sentence)}\n" for sentence in sentences)
        paragraph = markdown_text(self.methods_paragraph)
        opening = f"# Conclusions\n\n{bullets}\n# Methods\n\n{paragraph}\n\n# Tables\n"
        return "\n".join([opening, *map(to_markdown, self._tables_to_read())])

    @cached_property
    def grid(self) -> Grid:
        """The values as arrays."""
        return Grid(self.scores, self.analysis)

    @cached_property
    def _findings(self) -> list[Finding]:
        return findings(self.grid, self.rankings, self.overall)

    @cached_property
    def _estimates(self) -> dict[str, Estimates]:
        return {key: Estimates(Losses.of(self.grid, key)) for key in self.grid.metrics}

    def _estimated(self, metrics: Sequence[str] = ()) -> list[Estimates]:
        return [self._estimates[key] for key in metrics or self._estimates]

    def _tables_to_read(self) -> list[Table]:
        """Return the paper's table first, and not its numbers again."""
        tables = [table for table in self.tables() if table.label != "intervals"]
        return sorted(tables, key=lambda table: table.label != "paper")

    def __repr__(self) -> str:
        return self.text().rstrip()

    def _repr_html_(self) -> str:
        sentences = (*self.scores.protocol_notes, *self.summary)
        items = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in sentences)
        return f"{overview_table(self.grid, self._estimated()).to_html()}\n<ul>{items}</ul>"


def load_scores(path: str | os.PathLike[str]) -> ScoredDataset:
    """Open what ``maskgauge score -o FILE.csv`` saved. The masks are not needed.

    Parameters
    ----------
    path
        The CSV file, or the ``.maskgauge.jsonl`` file beside it.

    Returns
    -------
    ScoredDataset
        What `score` returned.
    """
    given = Path(path)
    saved = given.with_suffix(".maskgauge.jsonl") if given.suffix.lower() == ".csv" else given
    return ScoredDataset(scores=store.load(saved))
