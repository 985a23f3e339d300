"""``maskgauge list``."""

from enum import StrEnum
from typing import Annotated

import typer

from maskgauge.cli.console import show


class Topic(StrEnum):
    metrics = "metrics"
    conventions = "conventions"
    protocols = "protocols"
    suites = "suites"
    adapters = "adapters"


def main(topic: Annotated[Topic | None, typer.Argument(help="By default, all.")] = None) -> None:
    """List the metrics, conventions, protocols, suites and adapters."""
    from maskgauge.reporting.catalogue import catalogue

    show(*(table for table in catalogue() if topic in (None, table.label)))
