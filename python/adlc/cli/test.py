"""`adlc test`."""

import os
from contextlib import suppress

import click

from adlc.cli.options import current_choices, server_options
from adlc.cli.outputs import FORMATS, Outputs, finish_run, follow, report_options, stopped_run
from adlc.config.choices import Choices
from adlc.config.keys import KEYS
from adlc.config.settings import Settings
from adlc.model.errors import AdlcError, InputError
from adlc.model.fields import Place
from adlc.model.result import RunResult
from adlc.model.text import printable
from adlc.report.log import ReportLog


@click.command("test")
@server_options
@report_options
@click.option("--report", metavar="FILE", help="Append a JSON line for each case to this log.")
def command(settings: Settings, outputs: Outputs, report: str | None) -> None:
    """Test a server by what its tools really change.

    COMMAND starts the server. Write {workspace} where it takes the folder that it may use, and
    adlc puts a throw-away one there:

    \b
        adlc test -- npx -y @modelcontextprotocol/server-filesystem {workspace}
        adlc test --env ROOT={workspace} -- uv run server.py

    Options override adlc.toml, which `adlc init` writes.
    """
    from adlc.engine.run import run

    choices = current_choices()
    in_file = {name: str(choices.values[name]) for name in FORMATS if name in choices.values}
    scripts = tuple(settings.project / word for word in reversed(settings.command))
    outputs = Outputs({**in_file, **outputs.targets}, scripts)
    if report is None:
        log_path = choices.values.get("report")
    else:
        with Place("--report").blamed():
            log_path = KEYS["report"].read(report)
    _refuse_overwriting(choices, outputs, log_path and str(log_path))
    log = ReportLog(log_path) if log_path else None
    try:
        result = follow(run(settings), log)
    except AdlcError as error:
        if not isinstance(error, InputError):
            with suppress(AdlcError):
                outputs.write(stopped_run(str(error)))
        raise
    _mention_stale_accepts(settings, result)
    finish_run(result, outputs)


def _mention_stale_accepts(settings: Settings, result: RunResult) -> None:
    """One that is left behind would hide the fault if it came back."""
    if settings.tools or settings.shard or result.status == "inconclusive":
        return
    for stale in sorted(settings.accept.keys() - {finding.id for finding in result.findings}):
        click.echo(f"[[accept]] {printable(stale, 80)} matches no finding; remove it?", err=True)


def _refuse_overwriting(choices: Choices, outputs: Outputs, log: str | None) -> None:
    if log == "-":
        raise InputError("--report appends to a file; name one")
    read = [choices.file, choices.values.get("config"), *choices.values.get("specs", ())]
    inputs = {os.path.realpath(path) for path in read if path and os.path.isfile(path)}
    for name, target in {"report": log, **outputs.targets}.items():
        if target and os.path.realpath(target) in inputs:
            raise InputError(f"--{name} {target}: this run uses that file for something else")
        if target and target != os.devnull:
            inputs.add(os.path.realpath(target))
