"""The server's own lines, as reports show them."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from adlc.model.finding import Finding
from adlc.model.stack import Frame
from adlc.model.text import counted, printable
from adlc.report.layout import Line, row

Problem = Sequence[Finding]
_WIDTH = 160


class Numbered(NamedTuple):
    number: int
    text: str


def by_line(problems: Sequence[Problem]) -> list[list[Problem]]:
    """Those that show at one line follow the first of them. One with no line stands alone."""
    groups: dict[object, list[Problem]] = {}
    for number, problem in enumerate(problems):
        groups.setdefault(place_of(problem[0]) or number, []).append(problem)
    return [*groups.values()]


def place_of(finding: Finding) -> str:
    return printable(finding.stack[0].place, 400) if finding.stack else ""


def title_of(group: Sequence[Problem]) -> str:
    place = place_of(group[0][0])
    return f"{f'At {place}' if place else 'With no line'}: {counted(len(group), 'problem')}"


def own_place(finding: Finding, first: Finding) -> str:
    """The innermost of its frames that the first finding of its problem does not have."""
    if first.stack and not finding.stack:
        return "(no line)"
    shown = {it.place for it in first.stack}
    return next((printable(it.place, 400) for it in finding.stack if it.place not in shown), "")


def title(frame: Frame) -> str:
    """For example `src/index.ts:12, in save`."""
    is_named = frame.function and not frame.function.startswith("<")
    return printable(frame.place, 400) + (f", in {printable(frame.function, 80)}" * bool(is_named))


def source(frame: Frame) -> list[Numbered]:
    """Without the indent that they share, and with no blank line at either end."""
    texts = (
        it.expandtabs(4).replace("\n", " ") for it in (*frame.before, frame.source, *frame.after)
    )
    rows = textwrap.dedent("\n".join(texts)).split("\n")
    lines = [
        Numbered(number, printable(text, _WIDTH))
        for number, text in enumerate(rows, frame.line - len(frame.before))
    ]
    filled = [at for at, it in enumerate(lines) if it.text or it.number == frame.line]
    return lines[filled[0] : filled[-1] + 1]


def stack_lines(stack: Sequence[Frame], *, has_source: bool = True) -> list[Line]:
    if not stack:
        return []
    frame, *callers = stack
    own: list[Line] = [((title(frame), "bold"),)]
    digits = len(str(frame.line + len(frame.after)))
    for number, text in source(frame) if has_source else ():
        mark, style = (">", "") if number == frame.line else (" ", "dim")
        own.append(((f"{mark} {number:>{digits}} | ", "dim"), (text, style)))
    outer = (
        ((printable(it.place, 400), ""), (f"  {printable(it.source.strip(), _WIDTH)}", "dim"))
        for it in callers
    )
    return [*row("line", own), *row("callers", outer)]
