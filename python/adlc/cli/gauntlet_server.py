"""`adlc gauntlet server`."""

import click

from adlc.cli.options import server_options
from adlc.cli.outputs import Outputs, finish_gauntlet, report_options
from adlc.config.settings import Settings
from adlc.model.text import printable


@click.command("server", short_help="Plant faults in your server; see if `adlc test` finds them.")
@server_options
@report_options
def command(settings: Settings, outputs: Outputs) -> None:
    """Plant faults in your server's tools, and report which ones `adlc test` misses.

    It takes the options and the settings file of `adlc test`, to show whether they hide faults.
    No finding is saved.

    \b
        adlc gauntlet server -- npx -y @modelcontextprotocol/server-filesystem {workspace}

    It exits 1 if a fault escaped, and 3 if none was caught or a run could not be judged. A fault
    that only a warning caught is listed apart, since it would not fail the build without --strict.
    """
    from adlc.gauntlet.server.run import run_server_gauntlet

    result = run_server_gauntlet(settings, lambda line: click.echo(printable(line, 300), err=True))
    finish_gauntlet(result, outputs)
