"""`adlc replay`."""

import os
import re
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from adlc.checks.check import built_in
from adlc.cli.exits import Exit
from adlc.cli.options import file_choices, key_options, typed_choices
from adlc.config.grants import GRANTED, granted
from adlc.config.keys import KEYS
from adlc.config.load import settings_of
from adlc.engine.replay import replay
from adlc.engine.saved import load, with_granted_probes
from adlc.lab.target import Target
from adlc.model.errors import AdlcError, InputError
from adlc.model.text import printable
from adlc.model.variables import literal
from adlc.report.layout import plain
from adlc.report.terminal import finding_lines

_OPTIONS = [KEYS[name] for name in (*GRANTED, "env", "headers", "specs", "settle")]
_WORST_FIRST = (Exit.FAILED, Exit.USAGE, Exit.INCONCLUSIVE, Exit.PASSED)


class _ReplayCommand(click.Command):
    """Click drops `--`, which here is what tells the files from the server's command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = args.index("--") if "--" in args[1:] else len(args)
        rest = super().parse_args(ctx, args[:at])
        files, words = ctx.params["files"], tuple(args[at + 1 :])
        if not words and files[1:] and not (files[1].endswith(".json") or os.path.isdir(files[1])):
            # The command may also follow one file with no `--`.
            files, words = files[:1], files[1:]
        ctx.params |= {"files": files, "words": words}
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command("replay", cls=_ReplayCommand)
@click.argument("files", metavar="FILE_OR_FOLDER...", nargs=-1, required=True)
@key_options(_OPTIONS)
def command(files: tuple[str, ...], words: tuple[str, ...], **options: Any) -> None:
    """Repeat saved findings: exit 1 while a fault is there, 0 once all are fixed.

    adlc runs the command in the file, or else COMMAND, confined and sealed. A file grants nothing
    more. Plugins, hosts, real folders and your variables come only from options and adlc.toml.
    """
    typed = typed_choices(_OPTIONS, options)
    chosen = file_choices(options["settings_file"]).overridden_by(typed)
    # Which server the user's own settings name does not matter here.
    kept = {name: it for name, it in chosen.values.items() if name not in ("config", "server")}
    own = settings_of(replace(chosen, values=kept))
    saved = [(path, *load(path)) for path in _finding_files(files)]
    codes, told = [], set[object]({Path.cwd(), None})
    for path, finding, settings in saved:
        lacking = ""
        try:
            if finding.check in built_in():
                settings = replace(settings, plugins=())
            if words:
                is_near = not re.match(r"[/~]|.*\.\.", settings.cwd or "")
                cwd = settings.cwd if is_near else None
                command = tuple(map(literal, words))
                settings = replace(settings, command=command, project=Path.cwd(), cwd=cwd)
            settings, lacking = granted(settings, own, typed.values.keys())
            settings = replace(settings, settle=typed.values.get("settle", settings.settle))
            if settings.project not in told:
                told.add(settings.project)
                click.echo(printable(f"The server is started from {settings.project}."), err=True)
            if (target := Target.of(settings)).caution not in told:
                told.add(target.caution)
                click.echo(target.caution, err=True)
            again = replay(with_granted_probes(finding, own), target, partial(click.echo, err=True))
            if lacking and not again:
                raise AdlcError("the fault does not show, but the server lacked what it had then")
        except AdlcError as error:
            hint = lacking and f"\nA file grants nothing. If you trust it, add {lacking}"
            click.echo(printable(f"adlc: {path}: {error}{hint}", keep="\n"), err=True)
            codes.append(Exit.USAGE if isinstance(error, InputError) else Exit.INCONCLUSIVE)
            continue
        fixed = f"fixed: {finding.tool or 'the server'} no longer fails {finding.check}"
        click.echo(plain(finding_lines(again)) if again else printable(f"{fixed} ({finding.id})"))
        codes.append(Exit.FAILED if again else Exit.PASSED)
    if len(codes) > 1:
        there, fixed_now = codes.count(Exit.FAILED), codes.count(Exit.PASSED)
        unsure = len(codes) - there - fixed_now
        click.echo(f"\n{there} still there, {fixed_now} fixed, {unsure} not judged")
    sys.exit(min(codes, key=_WORST_FIRST.index))


def _finding_files(names: tuple[str, ...]) -> list[str]:
    files: list[str] = []
    for name in names:
        inside = sorted(map(str, Path(name).rglob("*-*.json"))) if os.path.isdir(name) else [name]
        if not inside:
            raise InputError(f"{name} holds no saved finding")
        files += inside
    return list(dict.fromkeys(files))
