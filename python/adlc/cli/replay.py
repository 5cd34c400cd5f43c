"""`adlc replay`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from adlc.cli.exits import Exit
from adlc.engine.replay import replay
from adlc.engine.saved import load
from adlc.model.text import printable
from adlc.report.terminal import describe_finding


@click.command("replay")
@click.argument("finding_file", metavar="FINDING_FILE")
@click.argument("words", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
def command(finding_file: str, words: tuple[str, ...]) -> None:
    """Repeat a saved finding: exit 1 while the fault is there, 0 once it is fixed.

    The file holds the command that starts the server, so replay only files that you trust, or
    give COMMAND in its place.
    """
    finding, settings = load(finding_file)
    if words:
        settings = replace(settings, command=words, project=Path.cwd())
    if again := replay(finding, settings):
        click.echo(describe_finding(again))
        sys.exit(Exit.FAILED)
    click.echo(printable(f"fixed: {finding.tool} no longer fails {finding.check} ({finding.id})"))
