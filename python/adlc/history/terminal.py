"""A history as lines for a terminal."""

from collections.abc import Iterator

from adlc.history import wording
from adlc.history.shown import History, ShownCall, ShownChange, ShownInterval
from adlc.model.text import counted, printable
from adlc.report import excerpts
from adlc.report.layout import BLANK, COLOURS, Line, heading, row

_SIGNS = {"+": "green", "-": "red", " ": ""}


def list_lines(history: History, width: int) -> Iterator[Line]:
    intervals = history.intervals
    if not intervals:
        yield (("No call has been recorded yet.", ""),)
        return
    if history.earlier:
        yield ((wording.earlier(history), "dim"),)
    ids = len(str(intervals[-1].id))
    agents, verdicts = (
        max(map(len, map(it, intervals))) for it in (wording.agent, wording.verdict)
    )
    day = ""
    for it in intervals:
        if day != (day := wording.when(it.ended, "%Y-%m-%d")):
            yield heading(day)
        start = f"{it.id:>{ids}}  {wording.when(it.ended, '%H:%M:%S')}  "
        start += f"{wording.agent(it):<{agents}}  "
        indent = len(start) + verdicts + 2
        yield (
            (start, "dim"),
            (f"{wording.verdict(it):<{verdicts}}  ", _colour(it)),
            (wording.title(it, history.root, max(width - indent, 40)), ""),
            (f"  (undone by {it.undone_by})" if it.undone_by else "", "cyan"),
        )
        for remark in filter(None, [wording.summary(it), wording.cause(it)]):
            yield ((" " * (indent + 2) + remark, "dim"),)
    yield BLANK
    if any(it.kind in ("shared", "between") for it in intervals):
        yield (("A change between calls, or during several at once, is blamed on no call.", "dim"),)
    yield (("`adlc history ID` shows one with its diff, and `adlc undo ID` puts it back.", "dim"),)


def _colour(interval: ShownInterval) -> str:
    return COLOURS.get(interval.status or "", "")


def detail_lines(interval: ShownInterval, root: str, width: int) -> Iterator[Line]:
    yield (
        (f"{interval.id}  {wording.title(interval, root, width - 24)}  ", "bold"),
        (wording.verdict(interval), _colour(interval)),
    )
    if explanation := wording.explanation(interval):
        yield ((f"  {explanation}", ""),)
    yield from row("time", [f"{wording.when(interval.began)} to {wording.when(interval.ended)}"])
    if interval.undone_by:
        yield from row("undone", [f"by {interval.undone_by}"], "cyan")
    for call in interval.calls:
        yield from _call_lines(call)
    yield from row("note", excerpts.some(interval.notes, 40), "yellow")
    for change in interval.changes:
        yield from () if change.is_git else _change_lines(change)
    yield BLANK
    if of_git := wording.of_git(interval):
        yield heading("git's own files", of_git)
    if interval.more_changes:
        yield ((f"... and {counted(interval.more_changes, 'more path')}; --all shows them", "dim"),)
    if not interval.changes:
        yield (("No watched path changed.", "dim"),)
    elif not interval.undone_by:
        yield ((f"`adlc undo {interval.id} --dry-run` says what can be put back.", "dim"),)


def _call_lines(call: ShownCall) -> Iterator[Line]:
    server = f" of {excerpts.name(call.server)}" if call.server else ""
    failed = ", which said that it failed" if call.is_error else ""
    yield from row("agent", [printable(call.agent, 200)])
    yield from row("tool", [f"{printable(call.tool, 200)}{server}{failed}"])
    given = []
    for name, value in wording.arguments(call)[:40]:
        first, *rest = excerpts.lines(value.expandtabs(4), 40, 2_000)
        given += [f"{excerpts.name(name)}: {first}", *(f"  {it}" for it in rest)]
    yield from row("given", given)
    yield from row("breach", excerpts.some(call.breaches, 40), "red")
    yield from row("doubt", excerpts.some(call.doubts, 40), "yellow")
    yield from row("did", excerpts.some(call.effects, 100))


def _change_lines(change: ShownChange) -> Iterator[Line]:
    yield BLANK
    yield (
        (f"{change.kind} ", COLOURS[change.kind]),
        (wording.path(change), "bold"),
        (f"  guarded: {change.breach}" if change.breach else "", "red"),
    )
    if change.diff:
        yield from (((f"  {printable(it, 1_000)}", "dim"),) for it in change.diff.facts)
        digits = max((len(str(it.number or "")) for it in change.diff.lines), default=0)
        for line in change.diff.lines:
            if line.sign == "@":
                yield (("  ...", "dim"),)
            else:
                text = f"{line.sign} {printable(line.text.expandtabs(4))}"
                yield ((f"  {line.number or '':>{digits}} ", "dim"), (text, _SIGNS[line.sign]))
