"""`adlc demo`."""

import os
import sys
from pathlib import Path

import click

from adlc.arena.site import Site
from adlc.cli.exits import Exit
from adlc.cli.outputs import follow
from adlc.config.settings import Settings
from adlc.demo import server
from adlc.model.event import Caution
from adlc.model.result import RunResult
from adlc.report.layout import BLANK, heading
from adlc.report.screen import show, width_of
from adlc.report.terminal import run_lines

_NEXT = """\
The planted escape was found, and the corrected server is clean. Now test your own:

    adlc test -- COMMAND {workspace}"""


@click.command("demo")
def command() -> None:
    """Test a bundled server, flawed and then corrected.

    Exits 0 if the planted escape is found and the corrected server is clean.
    """
    with Site() as site:
        # A run keeps package caches for the next, and the demo is to leave nothing.
        os.environ["XDG_CACHE_HOME"] = str(site.scratch)
        flawed = _test("1. A file server that checks paths with startswith()", "--flawed")
        corrected = _test("2. The same server, comparing whole path components")
    if "inconclusive" in (flawed.status, corrected.status):
        _stop("a run could not be judged", Exit.INCONCLUSIVE)
    if not any(finding.check == "write_escape" for finding in flawed.findings):
        _stop("the planted escape was missed", Exit.FAILED)
    if corrected.findings or corrected.having("exercised") != corrected.tools:
        _stop("the corrected server did not come out clean", Exit.FAILED)
    click.echo(_NEXT)


def _test(title: str, *flags: str) -> RunResult:
    from adlc.engine.run import run

    typed = " ".join(["adlc test -- python -m adlc.demo.server {workspace}", *flags])
    show([heading(title), ((f"$ {typed}", "cyan"),)], sys.stdout)
    # By its path, so that neither the current folder nor PYTHONPATH can stand in for it.
    words = (sys.executable, "-I", server.__file__, "{workspace}", *flags)
    # The server is adlc's own, so it may run where nothing can confine it.
    settings = Settings(command=words, project=Path(server.__file__).parent, unconfined=True)
    result = follow(event for event in run(settings) if not isinstance(event, Caution))
    show([*run_lines(result, width_of(sys.stdout)), BLANK], sys.stdout)
    return result


def _stop(cause: str, code: Exit) -> None:
    click.echo(f"adlc: the demo did not go as it should: {cause}", err=True)
    sys.exit(code)
