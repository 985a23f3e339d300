"""The faults that audits have found, each tied to the versions that it was seen in.

Listing a fault does not hide it. An audit reports it as known, and says so if it is gone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet


@dataclass(frozen=True, kw_only=True)
class KnownFault:
    """A kind of fault in one adapter's library.

    Attributes
    ----------
    metrics
        Those of the adapter's audited metrics that show it.
    versions
        A specifier for the library, and for each dependency that the fault needs.
    """

    adapter: str
    kind: str
    metrics: tuple[str, ...]
    versions: Mapping[str, str] = field(hash=False)
    cause: str

    def applies(self, versions: Mapping[str, str]) -> bool:
        """Whether it was seen in these versions of the library and its dependencies."""
        return all(
            SpecifierSet(wanted).contains(versions.get(name, ""), prereleases=True)
            for name, wanted in self.versions.items()
        )


KNOWN_FAULTS: tuple[KnownFault, ...] = ()
