"""What a dataset's folders hold, gathered from its pairs' surveys."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from maskgauge.core.groups import grouped
from maskgauge.datasets.records import Contents, PairScore, Survey
from maskgauge.datasets.settings import Settings


@dataclass(frozen=True)
class Folder:
    """The references, or one method's predictions, of some `pairs`."""

    pairs: Sequence[PairScore]
    side: str

    @cached_property
    def files(self) -> list[tuple[PairScore, Contents]]:
        return [(pair, file) for pair in self.pairs if (file := getattr(pair.survey, self.side))]

    @cached_property
    def surveys(self) -> list[Survey]:
        return [pair.survey for pair in self.pairs if pair.survey]

    @cached_property
    def values(self) -> set[int]:
        """Its labels, with one value for the foreground of binary masks."""
        return {pair.reading.binary or value for pair, file in self.files for value in file.values}

    @cached_property
    def moves(self) -> Counter[tuple[int, int]]:
        """In how many pairs each predicted label stands on another of the reference."""
        return Counter((old, new) for one in self.surveys for old, new in one.renumbered)

    def path(self, pair: PairScore) -> str:
        return str(getattr(pair, self.side).path)

    def holder(self, value: int) -> str:
        """Return a file that holds one of `values`."""
        found = (pair for pair, file in self.files if value in (*file.values, pair.reading.binary))
        return self.path(next(found))

    def edge(self, background: int | None) -> tuple[int | None, str]:
        """Return the value that fills the edges of the most files, if of a third, and a file."""
        votes = Counter(file.edge for _, file in self.files if not file.uniform)
        edge = max(votes.keys() - {None}, key=lambda v: (votes[v], v == background), default=None)
        if edge is None or edge < 0 or 3 * votes[edge] < votes.total():
            return None, ""
        return edge, self.path(next(pair for pair, file in self.files if file.edge == edge))


class Folders:
    """The references and each method, for pairs whose labels must mean the same."""

    def __init__(self, pairs: Sequence[PairScore], settings: Settings) -> None:
        self.pairs, self.settings = pairs, settings
        self.references = Folder(pairs, "reference")
        by_method = grouped(pairs, lambda pair: pair.method).values()
        self.methods = [one for own in by_method if (one := Folder(own, "prediction")).files]
        self.coloured = any(pair.reading.colours for pair in pairs)

    def text(self, *values: int) -> str:
        """Return values as an option takes them."""
        if self.coloured:
            return ",".join(f"'#{one:06x}'" for one in sorted(values))
        held = set(values)
        firsts, lasts = (sorted(one for one in held if one + by not in held) for by in (-1, 1))
        ends = zip(firsts, lasts, strict=True)
        return ",".join(f"{first}-{last}" if first < last else str(first) for first, last in ends)

    def map(self, renames: Iterable[tuple[int, int]]) -> str:
        return ",".join(f"{self.text(old)}={self.text(new)}" for old, new in renames)
