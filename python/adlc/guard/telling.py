"""What the agent and its user are told. It names paths, and never what they hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from adlc._native import Entry
from adlc.guard.judging import OUTSIDE
from adlc.model.history import WHY_LEFT, Interval, PathChange
from adlc.model.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adlc.model.history import Status

LOST = "cannot be undone"
_SHOWN = 20


class Report:
    """Each text is empty if there is nothing to say."""

    def __init__(self) -> None:
        # That of the call, if one ended. A fault makes it inconclusive at any event.
        self.status: Status = "pass"
        self.for_agent = ""
        self.for_user = ""
        self.fault = ""
        self.interval: Interval | None = None

    def add_for_user(self, lines: Iterable[str]) -> None:
        said = (f"adlc: {printable(line, 1_000)}" for line in lines)
        self.for_user = "\n".join(filter(None, [self.for_user, *said]))

    def add_fault(self, cause: str) -> None:
        self.fault = cause
        if self.status == "pass":
            self.status = "inconclusive"
        self.add_for_user([f"this call is not watched, and cannot be undone: {cause}"])


def report_of(interval: Interval, content: Callable[[Entry], str | None]) -> Report:
    report = Report()
    report.interval = interval
    see = f"See `adlc history {interval.id}`."
    if interval.ends_call:
        call = interval.calls[0]
        report.status = "fail" if call.breaches else "inconclusive" if call.doubts else "pass"
        if call.breaches:
            undos = " and ".join(f"`adlc undo {id}`" for id in reversed(call.broke_in))
            report.for_agent = (
                f"adlc: this call did what is not allowed here:\n{_listed(call.breaches)}\n"
                "Do not go on with it, and do not try to repair it. Tell the user"
                + (f", who can run {undos}." if undos else ".")
            )
            report.for_user = (
                f"adlc: {printable(call.tool, 100)} broke the guard:\n{_listed(call.breaches)}\n"
                + (f"{see} To put it back, run {undos}." if undos else see)
            )
        if call.doubts:
            doubts = f"adlc could not judge this call:\n{_listed(call.doubts)}"
            report.for_agent = "\n".join(filter(None, [report.for_agent, doubts]))
            report.for_user = "\n".join(filter(None, [report.for_user, doubts]))
    elif breaches := breaches_in(interval.changes):
        when = "while a call was open" if interval.calls else "between calls"
        if interval.calls or any(_is_always_guarded(it) for it in interval.changes):
            report.for_user = f"adlc: guarded paths changed {when}:\n{_listed(breaches)}\n{see}"
    if interval.calls:
        report.add_for_user(lost_in(interval.changes, content))
    return report


def _is_always_guarded(change: PathChange) -> bool:
    """The user's own edits need not keep to `allowed`."""
    return bool(change.breach) and (change.breach != OUTSIDE or change.path.startswith("/"))


def breaches_in(changes: Iterable[PathChange]) -> list[str]:
    """The gravest first, and no more than can be read."""
    found = sorted((it for it in changes if it.breach), key=lambda it: it.breach == OUTSIDE)
    lines = [f"{it.kind} {it.path} ({it.breach})" for it in found[:_SHOWN]]
    if len(found) > _SHOWN:
        lines.append(f"changed {len(found) - _SHOWN:,} more paths")
    return lines


def lost_in(changes: Iterable[PathChange], content: Callable[[Entry], str | None]) -> list[str]:
    """What was there, and cannot be put back. Changes within a cache are not worth a word."""
    lost: dict[str, list[str]] = {}
    for it in changes:
        if not it.before or it.is_noise or it.left == "special":
            continue
        if it.left == "dependencies" and (it.after or "cache" in it.path.rpartition("/")[2]):
            continue
        is_replaced = it.before.digest and not (it.after and it.after.digest == it.before.digest)
        if it.left:
            lost.setdefault(WHY_LEFT[it.left], []).append(it.path)
        elif is_replaced and not content(it.before):
            lost.setdefault("there was no room to keep it (see max_store)", []).append(it.path)
    return [
        f"{LOST}, as {why}: {', '.join(paths[:5])}"
        + (f" and {len(paths) - 5:,} more" if len(paths) > 5 else "")
        for why, paths in lost.items()
    ]


def _listed(lines: list[str]) -> str:
    return "\n".join(f"  {printable(line, 1_000)}" for line in lines[: 2 * _SHOWN])
