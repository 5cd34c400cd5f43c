"""`adlc test`."""

import os
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from adlc.cli.dependencies import about_foreign
from adlc.cli.options import current_choices, server_options
from adlc.cli.outputs import (
    FORMATS,
    UNFINISHED,
    Outputs,
    finish_run,
    follow,
    report_options,
    stopped_run,
)
from adlc.config.keys import KEYS
from adlc.config.settings import Settings
from adlc.model.errors import AdlcError, InputError, ServerError
from adlc.model.fields import Location
from adlc.model.result import RunResult
from adlc.model.text import printable
from adlc.report.layout import BLANK
from adlc.report.log import ReportLog, RunLog
from adlc.report.screen import show, width_of
from adlc.report.terminal import paths_key, run_lines

if TYPE_CHECKING:
    from adlc.engine.run import Run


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
    from adlc.engine.run import Run

    choices = current_choices()
    in_file = {name: str(choices.values[name]) for name in FORMATS if name in choices.values}
    scripts = tuple(settings.project / word for word in reversed(settings.command))
    outputs = Outputs("test", {**in_file, **outputs.targets}, scripts)
    if report is None:
        log_path = choices.values.get("report")
    else:
        with Location("--report").blamed():
            log_path = KEYS["report"].read(report)
    _refuse_clash(outputs, log_path and str(log_path))
    log = RunLog(ReportLog(log_path)) if log_path else None
    run = None
    try:
        run = Run(settings, reports=[*outputs.targets.values(), *filter(None, [log_path])])
        with outputs.standing_in(stopped_run(UNFINISHED)):
            result = follow(run.events(), log)
    except InputError:
        raise
    except BaseException as error:
        _leave_reports(run, error, outputs, log)
        if isinstance(error, ServerError) and (advice := about_foreign(settings.project)):
            error.args = (f"{error}\n{advice}",)
        raise
    if log:
        log.close(result)
    _advise_on_accepts(settings, result)
    # A tool may load its native code only when it is called.
    if result.having("exercised") != result.tools and (advice := about_foreign(settings.project)):
        click.echo(advice, err=True)
    finish_run(result, outputs)


def _leave_reports(
    run: "Run | None", error: BaseException, outputs: Outputs, log: RunLog | None
) -> None:
    """With the findings so far, and the cause."""
    is_signal = not isinstance(error, Exception)
    if run and (is_signal or run.has_started):
        result = run.result("by a signal" if is_signal else f"by an error: {error}")
    else:
        result = stopped_run(str(error) or UNFINISHED)
    with suppress(AdlcError, OSError):
        outputs.write(result)
    with suppress(AdlcError, OSError):
        if log:
            log.close(result)
        if run and run.has_started:
            show([BLANK, *run_lines(result, width_of(outputs.stream))], outputs.stream)


def _advise_on_accepts(settings: Settings, result: RunResult) -> None:
    """An entry that is too wide, or left behind, would hide a fault that comes later."""
    for finding in result.findings:
        if finding.accepted and finding.paths and settings.accept[finding.id].paths is None:
            click.echo(
                f"[[accept]] {finding.id} covers any change but a loss. To limit it to what "
                f"the case changes now, add: {paths_key(finding)}",
                err=True,
            )
    if settings.tools or settings.shard or result.cut_short or result.status == "inconclusive":
        return
    # An id does not tell its tool or strategy, so any gap may be the reason.
    has_gaps = result.has_gaps or result.doubts or settings.without or settings.network == "open"
    ending = ", but this run did not test everything" if has_gaps else "; remove it?"
    for stale in sorted(settings.accept.keys() - {finding.id for finding in result.findings}):
        click.echo(f"[[accept]] {printable(stale, 80)} matches no finding{ending}", err=True)


def _refuse_clash(outputs: Outputs, log: str | None) -> None:
    if log == "-":
        raise InputError("--report appends to a file; name one")
    for name, target in outputs.targets.items():
        if log and log != os.devnull and os.path.realpath(target) == os.path.realpath(log):
            raise InputError(f"--{name} {target}: this run uses that file for something else")
