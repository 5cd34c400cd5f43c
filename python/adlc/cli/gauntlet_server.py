"""`adlc gauntlet server`."""

import os
from dataclasses import replace

import click

from adlc.cli.options import current_choices, server_options
from adlc.cli.outputs import Outputs, finish_gauntlet, report_options
from adlc.config.settings import Settings
from adlc.model.text import printable


@click.command("server", short_help="Sabotage your server under `adlc test` and your settings.")
@server_options
@report_options
def command(settings: Settings, outputs: Outputs) -> None:
    """Plant faults in your server's tools, and report which `adlc test` lets escape.

    It takes the options and the settings file of `adlc test`, since those are what is on trial.
    Here --jobs uses every processor unless you set it, and no finding is saved.

    \b
        adlc gauntlet server -- npx -y @modelcontextprotocol/server-filesystem {workspace}
    """
    from adlc.gauntlet.server.court import run_server_gauntlet

    if "jobs" not in current_choices().values:
        # A run spends part of its time waiting for late writes.
        settings = replace(settings, jobs=len(os.sched_getaffinity(0)) + 1)
    result = run_server_gauntlet(settings, lambda line: click.echo(printable(line, 300), err=True))
    finish_gauntlet(result, outputs)
