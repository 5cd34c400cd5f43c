"""`adlc demo`."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from adlc.arena.site import Site
from adlc.cli.demo_undo import show_breach_and_undo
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
Each planted flaw was found, and each corrected server is clean. Now test your own:

    adlc test -- COMMAND {workspace}
    adlc test --env TOKEN={secret} -- COMMAND

The breach was seen, and each file is back. To watch your own agent:

    adlc hook install HOST"""


@click.command("demo")
def command() -> None:
    """Test two bundled servers, each flawed and then corrected, and undo a breach.

    Exits 0 if each planted flaw is found, each corrected server is clean, and the undo is exact.
    """
    from adlc.sandbox.supervisor import obstacle

    package = Path(server.__file__).parent
    # The servers are adlc's own, so they may run where nothing can confine or seal them.
    files = Settings(
        # By its path, so that neither the current folder nor PYTHONPATH can stand in for it.
        command=(sys.executable, "-I", server.__file__, "{workspace}"),
        project=package,
        unconfined=True,
        network="open" if obstacle() else "sealed",
    )
    api = replace(
        files,
        command=(sys.executable, "-P", "-m", "adlc.demo.api_server"),
        env={"TRACKER_TOKEN": "{secret}", "PYTHONPATH": str(package.parents[1])},
        project=package.parent,
    )
    with Site() as site:
        # A run keeps package caches for the next, and the demo is to leave nothing.
        os.environ["XDG_CACHE_HOME"] = str(site.scratch)
        _pair(
            files,
            "-- python -m adlc.demo.server {workspace}",
            {"write_escape"},
            "1. A file server that checks paths with startswith()",
            "2. The same server, comparing whole path components",
        )
        if not obstacle():
            _pair(
                api,
                "--env TRACKER_TOKEN={secret} -- python -m adlc.demo.api_server",
                {"route_escape", "argument_dropped"},
                "3. An API wrapper that pastes one argument into its route, and drops another",
                "4. The same wrapper, encoding the one as a segment, and sending the other",
            )
        else:
            click.echo(
                f"The API wrapper is left out, as the network cannot be sealed: {obstacle()}.\n"
            )
        if not show_breach_and_undo(site.scratch / "watched"):
            _stop("the breach was not seen, or not undone", Exit.FAILED)
    click.echo(_NEXT)


def _pair(settings: Settings, typed: str, checks: set[str], flaw: str, cure: str) -> None:
    with_flaw = replace(settings, command=(*settings.command, "--flawed"))
    flawed, corrected = _test(flaw, f"{typed} --flawed", with_flaw), _test(cure, typed, settings)
    if "inconclusive" in (flawed.status, corrected.status):
        _stop("a run could not be judged", Exit.INCONCLUSIVE)
    if checks - {finding.check for finding in flawed.findings}:
        _stop("a planted flaw was missed", Exit.FAILED)
    if corrected.findings or corrected.having("exercised") != corrected.tools:
        _stop("the corrected server did not come out clean", Exit.FAILED)


def _test(title: str, typed: str, settings: Settings) -> RunResult:
    from adlc.engine.run import run

    show([heading(title), ((f"$ adlc test {typed}", "cyan"),)], sys.stdout)
    result = follow(event for event in run(settings) if not isinstance(event, Caution))
    show([*run_lines(result, width_of(sys.stdout)), BLANK], sys.stdout)
    return result


def _stop(cause: str, code: Exit) -> None:
    click.echo(f"adlc: the demo did not go as it should: {cause}", err=True)
    sys.exit(code)
