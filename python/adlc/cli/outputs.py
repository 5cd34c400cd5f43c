"""How a command ends: what it prints, the reports that it writes, and its exit code."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click

from adlc.cli.exits import Exit
from adlc.model.comparison import Comparison
from adlc.model.documents import format_json
from adlc.model.errors import AdlcError, InputError
from adlc.model.event import CaseJudged, Event, Finished
from adlc.model.gauntlet import GauntletResult
from adlc.model.outputs import make_folder_for, obstacle_to_replacing, replace_file
from adlc.model.result import RunResult, ServerIdentity
from adlc.report.comparison import markdown
from adlc.report.layout import Line
from adlc.report.log import RunLog
from adlc.report.progress import progress
from adlc.report.rulings import gauntlet_lines
from adlc.report.screen import show, width_of
from adlc.report.terminal import run_lines

FORMATS = {"json": "JSON", "junit": "JUnit XML", "sarif": "SARIF 2.1.0", "html": "one HTML page"}
UNFINISHED = "The run was cut short before it could write this report."
_STDOUT = "-"
_KINDS = {
    "junit": "JUnit report",
    "sarif": "SARIF report",
    "html": "HTML report",
    "markdown": "Markdown report",
}
_OF_A_GAUNTLET = ("gauntlet result", "shard of a gauntlet result")
# What each command's --json may replace. A shard is what merge reads, so it replaces none.
_KINDS_OF_JSON = {
    "test": ("test result", "shard of a test result"),
    "merge": ("test result", "gauntlet result"),
    "compare": ("comparison",),
}

Result = RunResult | GauntletResult | Comparison
_Command = Callable[..., Any]


class _Unwritten(AdlcError):
    """The run ended, but a report could not be written."""


@dataclass(frozen=True, slots=True)
class Outputs:
    """The file for each format that was asked for. Making one checks that all can be written.

    They are those of a `command`. `sources` are files that may be the server's script, which
    SARIF points at where no line is known.
    """

    command: str
    targets: Mapping[str, str]
    sources: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        taken: dict[str, str] = {}
        for name, target in self.targets.items():
            of_json = _KINDS_OF_JSON.get(self.command, _OF_A_GAUNTLET)
            if cause := _obstacle(target, [_KINDS[name]] if name in _KINDS else of_json):
                raise InputError(f"--{name} {target}: {cause}")
            other = taken.setdefault(os.path.realpath(target), name)
            if other != name and target != os.devnull:
                raise InputError(f"--{other} and --{name} both write to {target}")

    @property
    def stream(self) -> TextIO:
        """Where text for people goes."""
        return sys.stderr if _STDOUT in self.targets.values() else sys.stdout

    def write(self, result: Result) -> None:
        """Write every report. One that fails does not cost the others."""
        failures = []
        for name, target in self.targets.items():
            text = self._rendered(name, result)
            if target == _STDOUT:
                click.echo(text.encode(), nl=False)
                continue
            try:
                make_folder_for(target)
                replace_file(target, text.encode())
            except OSError as error:
                # An earlier run's report must not be taken for this one's.
                with suppress(OSError):
                    if os.path.isfile(target):
                        os.unlink(os.path.realpath(target))
                failures.append(f"cannot write {target}: {error.strerror}")
        if failures:
            raise _Unwritten("; ".join(failures))

    def replace_old(self, result: Result) -> None:
        """However the run ends, no report of an earlier one must stand in for it."""
        replace(self, targets=self._old()).write(result)

    @contextmanager
    def standing_in(self, result: Result) -> Iterator[None]:
        """`replace_old` for a run. If it turns out to be bad usage, the old reports come back."""
        old = {path: Path(path).read_bytes() for path in self._old().values()}
        self.replace_old(result)
        try:
            yield
        except InputError:
            for path, data in old.items():
                replace_file(path, data)
            raise

    def _old(self) -> dict[str, str]:
        files = ((name, path) for name, path in self.targets.items() if path != _STDOUT)
        return {name: path for name, path in files if os.path.isfile(path)}

    def _rendered(self, name: str, result: Result) -> str:
        if name == "json":
            return format_json(result.to_json()) + "\n"
        if isinstance(result, Comparison) and name == "markdown":
            return markdown(result)
        render = import_module(f"adlc.report.{name}").render
        text: str = render(result, self.sources) if name == "sarif" else render(result)
        return text


def options_for(formats: Mapping[str, str]) -> Callable[[_Command], _Command]:
    """Add an option for each format, and pass them as `outputs`."""
    return functools.partial(_with_options, formats)


def _with_options(formats: Mapping[str, str], command: _Command) -> _Command:
    @functools.wraps(command)
    def with_outputs(*arguments: Any, **options: Any) -> Any:
        given = {name: options.pop(f"{name}_target") for name in formats}
        targets = {name: _target(text) for name, text in given.items() if text is not None}
        verb: Any = click.get_current_context().command.name
        outputs = Outputs(verb, targets)
        if verb not in ("ops", "tests", "server") or options.get("list_only"):
            return command(*arguments, outputs=outputs, **options)
        stopped = functools.partial(GauntletResult, prosecutor=verb, rulings=())
        try:
            with outputs.standing_in(stopped(doubts=(UNFINISHED,))):
                return command(*arguments, outputs=outputs, **options)
        except AdlcError as error:
            if not isinstance(error, InputError | _Unwritten):
                with suppress(_Unwritten):
                    outputs.write(stopped(doubts=(str(error),)))
            raise

    for name, title in reversed(list(formats.items())):
        text = f"Write the result as {title}{'; - is standard output' * (name == 'json')}."
        click.option(f"--{name}", f"{name}_target", metavar="FILE", help=text)(with_outputs)
    return with_outputs


report_options = options_for(FORMATS)
unproven_option = click.option(
    "--list-unproven",
    is_flag=True,
    help="Show in full the sabotage that survived, but was not shown to change any result.",
)


def follow(events: Iterable[Event], log: RunLog | None = None) -> RunResult:
    """Run the engine to its end, with progress on standard error, and close it."""
    result = None
    try:
        with progress(sys.stderr) as tell:
            for event in events:
                if log is not None and isinstance(event, CaseJudged):
                    log.append(event.completion)
                elif isinstance(event, Finished):
                    result = event.result
                tell(event)
    finally:
        getattr(events, "close", lambda: None)()
    if result is None:
        raise AdlcError("the run ended without a result")
    return result


def stopped_run(cause: str) -> RunResult:
    """The result of a run that could not go on, so that no older report stands in for it."""
    server = ServerIdentity("", "", "")
    return RunResult(
        server=server, confinement="unknown", tools=(), doubts=(cause,), cut_short=True
    )


def finish_run(result: RunResult, outputs: Outputs) -> NoReturn:
    finish(result, run_lines(result, width_of(outputs.stream)), outputs)


def finish_gauntlet(
    result: GauntletResult, outputs: Outputs, *, list_unproven: bool = False
) -> NoReturn:
    lines = gauntlet_lines(result, width_of(outputs.stream), list_unproven=list_unproven)
    finish(result, lines, outputs)


def finish(result: Result, lines: list[Line], outputs: Outputs) -> NoReturn:
    try:
        show(lines, outputs.stream)
    finally:
        # Even if nobody reads the output any more, as after `| head`.
        outputs.write(result)
    sys.exit(Exit.of(result.status))


def _target(typed: str) -> str:
    return _STDOUT if typed == "/dev/stdout" else os.path.expanduser(typed)


def _obstacle(target: str, kinds: Sequence[str]) -> str | None:
    """Why a file could not be written there."""
    if target == _STDOUT:
        return None
    if not target or "\0" in target or target.startswith("--"):
        return "expected the name of a file, or - for standard output"
    if target.endswith("/") or os.path.isdir(target):
        return "that is a folder; name a file"
    if os.path.exists(target):
        if not os.access(target, os.W_OK):
            return "permission denied"
        if not os.path.isfile(target):
            return None
        if cause := obstacle_to_replacing(target, *kinds):
            return cause
    path = Path(os.path.realpath(target))
    if any(len(os.fsencode(part)) > 255 for part in path.parts):
        return "the name is too long"
    folder = next(parent for parent in path.parents if os.path.exists(parent))
    try:
        # Only trying tells: root passes every permission check, even in /proc.
        trial = folder / f".adlc-{os.urandom(8).hex()}.tmp"
        trial.touch(exist_ok=False)
        trial.unlink()
    except OSError as error:
        return f"cannot write in {folder}: {error.strerror}"
    return None
