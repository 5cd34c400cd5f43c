"""`adlc init`."""

import os
import re
from pathlib import Path

import click

from adlc.cli.options import current_choices, server_options
from adlc.config import secrets
from adlc.config.file import NAME, find_choices
from adlc.config.settings import Settings
from adlc.config.starter import starter_text
from adlc.model.errors import InputError
from adlc.model.text import counted
from adlc.model.variables import names_in
from adlc.report.terminal import describe_server


@click.command("init")
@server_options
def command(settings: Settings) -> None:
    """Write an adlc.toml from a command that works.

    This takes the options of `adlc test`, starts the server and lists its tools, and calls none
    of them. It never overwrites settings.
    """
    from adlc.engine.listing import listing

    _refuse_existing()
    choices = current_choices()
    if choices.file:
        raise InputError("init writes new settings from its options; leave out --settings")
    text = starter_text(choices)
    listed, selection = listing(settings)
    with open(NAME, "x", encoding="utf-8") as file:
        try:
            file.write(text)
            file.flush()
        except OSError:
            os.unlink(NAME)
            raise
    click.echo(f"{describe_server(listed.server)}: {counted(len(selection.reported), 'tool')}")
    click.echo(f"Wrote {NAME}. Now run: adlc test")
    if secrets.decoyed(settings.command, {})[0] != tuple(settings.command):
        click.echo("It has the decoy {secret} in place of the command's credentials.")
    live = re.sub(r"(?m)^(#|command =).*", "", text)
    if unset := [name for name in names_in(live) if name not in os.environ]:
        click.echo(f"Secrets are not written to it. Set these first: {', '.join(unset)}")


def _refuse_existing() -> None:
    if os.path.lexists(NAME):
        raise InputError(f"{NAME} already exists; edit it, or move it away first")
    shared = Path.cwd() / "pyproject.toml"
    if shared.is_file() and find_choices(Path.cwd()).file == shared:
        raise InputError(f"pyproject.toml has [tool.adlc], which a new {NAME} would hide")
