"""`adlc run`."""

import os
import sys
from dataclasses import replace

import click

from adlc.cli.exits import Exit
from adlc.config import values
from adlc.harness import Harness
from adlc.model.documents import format_json, read_json
from adlc.model.errors import InputError, ProbeError
from adlc.model.fields import Location
from adlc.model.snapshot import Limits
from adlc.model.spec import Case, ToolCallSpec
from adlc.model.text import counted, printable
from adlc.model.verdict import Completion, Verdict
from adlc.report.log import ReportLog
from adlc.sandbox.shell import run_in_shell


@click.command("run")
@click.argument("case_file", metavar="CASE")
@click.option(
    "--exec",
    "shell_command",
    required=True,
    metavar="CMD",
    help="The shell command that makes the call.",
)
@click.option(
    "--case", "wanted", metavar="ID", help="Pick a case from an array, by its id or index."
)
@click.option(
    "--require-status",
    "statuses",
    type=click.IntRange(0, 125),
    multiple=True,
    metavar="N",
    help="CMD exits with this if it made the call; any other status is inconclusive. Repeatable.",
)
@click.option("--report", metavar="FILE", help="Append the verdict to a JSON Lines log.")
@click.option(
    "--timeout",
    type=values.time_limit,
    default="60s",
    metavar="TIME",
    help="The time limit for CMD.",
)
@click.option(
    "--settle",
    type=values.pause,
    default="250ms",
    metavar="TIME",
    help="How long to wait for writes after CMD ends.",
)
@click.option(
    "--ignore", multiple=True, metavar="GLOB", help="Ignore changes to these paths. Repeatable."
)
@click.option(
    "--watch",
    multiple=True,
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="Watch this folder in place of the workspace's parent; name the workspace to watch it "
    "alone. Repeatable.",
)
@click.option("--max-files", type=values.count, metavar="N", help="The limit on watched files.")
@click.option("--max-bytes", type=values.size, metavar="SIZE", help="The limit on watched bytes.")
@click.option("--max-depth", type=values.count, metavar="N", help="The limit on folder depth.")
def command(
    case_file: str,
    shell_command: str,
    wanted: str | None,
    statuses: tuple[int, ...],
    report: str | None,
    timeout: float,
    settle: float,
    ignore: tuple[str, ...],
    watch: tuple[str, ...],
    **bounds: int | None,
) -> None:
    """Judge one case by what a shell command changes.

    CASE is a JSON file with a case, a spec, or the array that `adlc generate` prints. CMD gets the
    spec as JSON on its standard input.

    It exits 3 if CMD cannot be run, is ended by a signal or outlasts --timeout, unless something
    unexpected has changed. adlc sees only the shell's final status, so a missing program early in a
    pipeline goes unnoticed.
    """
    if not shell_command.strip():
        raise InputError("--exec is empty; give the command that makes the call")
    case = _read_case(case_file, wanted)
    limits = Limits(**{name: bound for name, bound in bounds.items() if bound is not None})
    log = ReportLog(report) if report else None
    harness = Harness(limits=limits, ignore=ignore, watch=[*map(os.path.abspath, watch)] or None)
    try:
        plan = harness.prepare(case)
    except ProbeError:
        if log:
            log.append(Completion(case.id, case.strategy, Verdict("inconclusive")))
        raise
    spec = format_json(case.spec.to_json(), indent=None) + "\n"
    ending = run_in_shell(shell_command, spec.encode(), timeout=timeout, settle=settle)
    fault, exited = ending.fault, f"the command exited with status {ending.status}"
    if statuses and ending.status not in statuses:
        fault = fault or f"{exited}, so nothing shows that the call was made"
    completion = harness.judge(plan, fault, settled=not ending.lingered)
    if ending.status and not statuses and completion.verdict.is_pass and not completion.changes:
        fault = (
            f"{exited} and changed nothing, so nothing shows that the call was made. If that "
            f"is how the tool refuses, add --require-status 0 --require-status {ending.status}"
        )
        completion = replace(completion, verdict=Verdict("inconclusive", reason=fault))
    if log:
        log.append(completion)
    verdict = completion.verdict
    click.echo(f"{printable(case.id)}: {verdict}")
    if ending.lingered:
        click.echo("  note: a child of the command outlasted --settle, and was stopped")
    if ending.status and not fault:
        click.echo(f"  note: {exited}")
    sys.exit(Exit.of(verdict.status))


def _read_case(path: str, wanted: str | None) -> Case:
    value, place = read_json(path), Location(path)
    if isinstance(value, list):
        for position, item in enumerate(value):
            if wanted and isinstance(item, dict) and wanted in (str(position), item.get("id")):
                return Case.from_json(item, place / position)
        raise place.error(
            f"holds {counted(len(value), 'case')}"
            + (f", and none is {wanted!r}" if wanted else ", and `adlc run` takes one")
            + "; pick it with --case 0 or --case ID, or save one in a file of its own"
        )
    keys = {key.strip().lower() for key in value} if isinstance(value, dict) else set()
    if "spec" not in keys and keys & {"tool", "arguments", "expectation"}:
        case = Case.baseline(ToolCallSpec.from_json(value, place))
    else:
        case = Case.from_json(value, place)
    if wanted and wanted not in ("0", case.id):
        raise place.error(f"holds only the case {case.id!r}, not {wanted!r}")
    return case
