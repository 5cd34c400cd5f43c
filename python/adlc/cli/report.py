"""`adlc report`."""

import sys

import click

from adlc.cli.exits import Exit
from adlc.model.errors import InputError
from adlc.report.log_summary import LogSummary
from adlc.report.screen import show


@click.command("report")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
def command(logs: tuple[str, ...]) -> None:
    """Summarise the logs that --report wrote.

    A LOG of - is standard input. Exits 1 if a case failed, and otherwise 3 if a case was
    inconclusive, a line is cut, or there are no cases.
    """
    summary = LogSummary()
    for path in logs:
        try:
            with open(0 if path == "-" else path, "rb", closefd=path != "-") as log:
                summary.read(log, path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    show(summary.lines(), sys.stdout)
    sys.exit(Exit.of(summary.status))
