"""The files that ``score -o FILE.csv`` writes, and resumes from."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from maskgauge.core.errors import InputError
from maskgauge.core.files import check_output, write_output
from maskgauge.datasets import store
from maskgauge.datasets.records import PairScore
from maskgauge.reporting.formats import to_csv
from maskgauge.reporting.scores.result import ScoredDataset, load_scores


@dataclass(frozen=True, kw_only=True)
class Output:
    """The CSV file that was asked for, and the files of ours that lie beside it."""

    csv: Path

    def beside(self, suffix: str) -> Path:
        return self.csv.with_suffix(f".maskgauge.{suffix}")

    def check(self) -> None:
        """Refuse, before any work, to replace anything but an unedited scoring."""
        if self.csv.suffix.lower() != ".csv" or self.csv.is_dir():
            raise InputError(f"the output must be a file that ends in .csv, not {self.csv}")
        check_output(self.csv, self._is_saved_table)
        check_output(self.beside("md"), self._is_unsealed_summary)
        store.SCORING.reserve(self.beside("jsonl"))

    def earlier(self) -> Iterator[Sequence[PairScore]]:
        """Yield each pair's frames from the last scoring here, and from an interrupted job."""
        with suppress(InputError):  # Missing, it only means measuring again.
            pairs = store.load(self.beside("jsonl")).pairs
            for _, frames in itertools.groupby(pairs, lambda p: (p.method, p.subject, p.organ)):
                yield list(frames)
        yield from store.read_journal(self.beside("partial"))

    def write(self, result: ScoredDataset) -> None:
        summary = self.beside("md")
        # Nothing can tell whether a summary of format version 1 was edited, so it is kept.
        if summary.is_file() and self._is_unsealed_summary(summary.read_bytes()):
            names = (self.beside(f"old-{number}.md") for number in itertools.count(1))
            summary.rename(next(name for name in names if not name.exists()))
        # The old scoring vouches for the old table, so it is replaced after it.
        write_output(self.csv, to_csv(result.table()), self._is_saved_table)
        store.save(result.scores, self.beside("jsonl"))
        write_output(summary, result.to_markdown())
        self.beside("partial").unlink(missing_ok=True)

    def _is_unsealed_summary(self, data: bytes) -> bool:
        unsealed = data.startswith(b"# Conclusions") and b"maskgauge sha256:" not in data
        return unsealed and store.SCORING.holds(self.beside("jsonl"))

    def _is_saved_table(self, data: bytes) -> bool:
        """A table of version 1, which called a false positive a miss, or one without its seal."""
        try:
            table = to_csv(load_scores(self.csv).table()).encode(errors="backslashreplace")
        except InputError:
            return False
        return data.replace(b"\r\n", b"\n") in (
            table,
            table.replace(b",false-positive,", b",miss,"),
        )
