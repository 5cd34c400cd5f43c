"""What a run is doing: one moving line on a terminal, a line for each tool anywhere else."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from adlc.model.event import CaseJudged, Event, Found, Started, ToolFinished, Working
from adlc.model.result import ToolResult
from adlc.model.text import counted, printable
from adlc.report import excerpts
from adlc.report.layout import BLANK, Line
from adlc.report.screen import console_for, is_terminal, show, styled
from adlc.report.terminal import describe_server


class _Tally:
    def __init__(self) -> None:
        self.tools = self.finished = self.cases = self.findings = 0
        self.doing = Working("starting the server")

    def take(self, event: Event) -> Line | None:
        """Count an event, and give the line that it adds to a plain log, if any."""
        if isinstance(event, CaseJudged):
            self.cases += 1
        elif isinstance(event, Working):
            self.doing = event
        elif isinstance(event, Found) and event.finding.accepted is None:
            self.findings += 1
            found = event.finding
            where = f"{excerpts.subject(found)}, by {excerpts.name(found.trial.strategy)}"
            return ((f"Found {found.check} in {where}", ""),)
        elif isinstance(event, Started):
            self.tools, self.doing = len(event.tools), Working("testing")
            return (
                (f"Testing {describe_server(event.server)}: {counted(self.tools, 'tool')}", ""),
            )
        elif isinstance(event, ToolFinished):
            self.finished += 1
            return self._tool_line(event.result)
        return None

    def status_line(self) -> Line:
        tool = f"{excerpts.name(self.doing.tool)}: " if self.doing.tool else ""
        doing = (tool + printable(self.doing.activity, 80), "dim")
        if not self.tools:
            return (doing,)
        return (
            (f"{self.finished}/{counted(self.tools, 'tool')}", "bold"),
            (f"  {counted(self.cases, 'case')}  ", ""),
            (f"{counted(self.findings, 'finding')}  ", "red" if self.findings else ""),
            doing,
        )

    def _tool_line(self, tool: ToolResult) -> Line:
        facts = [tool.status, counted(tool.cases, "case")] if tool.cases else [tool.status]
        place = f"[{self.finished}/{self.tools}]".rjust(2 * len(str(self.tools)) + 3)
        return ((f"{place} {excerpts.name(tool.name)}: {', '.join(facts)}", ""),)


@contextmanager
def progress(stream: TextIO) -> Iterator[Callable[[Event], object]]:
    """Gives the function to call with each event."""
    tally = _Tally()
    if is_terminal(stream):
        with _moving_line(tally, stream):
            yield tally.take
        return

    def log(event: Event) -> None:
        if line := tally.take(event):
            show([line], stream)

    yield log
    show([BLANK], stream)


@contextmanager
def _moving_line(tally: _Tally, stream: TextIO) -> Iterator[None]:
    from rich.live import Live
    from rich.spinner import Spinner

    console = console_for(stream)
    spinner = Spinner("dots" if console.encoding.startswith("utf") else "line", style="cyan")

    def frame() -> Spinner:
        text = styled([tally.status_line()])
        text.truncate(max(console.width - 3, 1))
        spinner.update(text=text)
        return spinner

    # Drawn on a timer, so that a case costs no more than a count.
    with Live(
        console=console,
        get_renderable=frame,
        refresh_per_second=8,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        yield
