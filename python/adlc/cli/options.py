"""The options that shape a run, merged over the settings file."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from adlc.config.choices import Choices
from adlc.config.file import find_choices, read_choices
from adlc.config.gauntlet import TARGETS
from adlc.config.keys import COMMAND, OPTIONS, Key
from adlc.config.load import settings_of
from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.text import printable

_CHOICES = "adlc.choices"
_NO_SERVER = """\
no server to test. Put its command after --, with {{workspace}} where it takes a folder:

    {0} -- npx -y @modelcontextprotocol/server-filesystem {{workspace}}

Or give --url or --config, or set `command` in adlc.toml."""


def server_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add every option of a run and the trailing COMMAND, and pass them as `settings`."""

    @functools.wraps(command)
    def with_settings(*arguments: Any, **options: Any) -> Any:
        context = click.get_current_context()
        typed = typed_choices((COMMAND, *OPTIONS), options)
        choices = file_choices(options.pop("settings_file")).overridden_by(typed)
        settings = settings_of(choices)
        if not settings.command and not settings.url:
            raise InputError(_NO_SERVER.format(context.command_path))
        context.meta[_CHOICES] = choices
        return command(*arguments, settings=settings, **options)

    click.argument(COMMAND.name, nargs=-1, metavar="[-- COMMAND...]")(with_settings)
    return key_options(OPTIONS)(with_settings)


def key_options(keys: Sequence[Key]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add an option for each key, and `--settings`, which is passed as `settings_file`."""

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        text = "Read settings from this file, not the nearest adlc.toml or pyproject.toml."
        click.option("--settings", "settings_file", metavar="FILE", help=text)(command)
        for key in reversed(keys):
            _option(key)(command)
        return command

    return add


def current_choices() -> Choices:
    """What `settings` was made from, for a command under `server_options`."""
    choices: Choices = click.get_current_context().meta[_CHOICES]
    return choices


def _option(key: Key) -> Callable[[Any], Any]:
    if key.metavar is None:
        both = f"{key.option}/--no-{key.option[2:]}"
        return click.option(both, key.name, default=None, help=key.help)
    is_repeated = key.singular is not None
    text = key.help + " Repeatable." * is_repeated
    return click.option(key.option, key.name, metavar=key.metavar, multiple=is_repeated, help=text)


def typed_choices(keys: Iterable[Key], options: dict[str, Any]) -> Choices:
    """Takes its own out of `options`."""
    choices = Choices(Path.cwd())
    for key in keys:
        written = options.pop(key.name)
        if written not in (None, ()):
            place = Location(f"the {key.name}" if key in (COMMAND, TARGETS) else key.option)
            choices = choices.with_written(key, written, place)
    return choices


def file_choices(named: str | None, *, of_suite: bool = False) -> Choices:
    if named is not None:
        return read_choices(Path(named).expanduser(), of_suite=of_suite)
    if click.get_current_context().command.name == "init":
        # It writes a file that must work alone.
        return Choices(Path.cwd())
    choices = find_choices(Path.cwd(), of_suite=of_suite)
    if choices.file:
        click.echo(f"Settings: {printable(os.path.relpath(choices.file))}", err=True)
    return choices
