"""The judgment of one case."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import indent
from typing import Literal, NoReturn

from adlc.model.diff import Diff
from adlc.model.text import printable

Status = Literal["pass", "fail", "inconclusive"]
FILES = "fs"
"""The name of the probe that watches the workspace."""

_SHOWN = 20


@dataclass(frozen=True, slots=True, order=True)
class Change:
    """One path of one probe, "created", "modified" or "deleted"."""

    kind: str
    path: str
    probe: str = FILES

    def __str__(self) -> str:
        where = "" if self.probe == FILES else f"{self.probe}:"
        return printable(f"{self.kind} {where}{self.path}", 400)


def changes_in(diff: Diff, probe: str) -> Iterator[Change]:
    for kind in ("created", "modified", "deleted"):
        for path in getattr(diff, kind):
            yield Change(kind, path, probe)


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether the state changed as expected, and if not, how.

    `mismatches` describe wrong content, `reason` says why the case could not be judged, and
    `notes` say what was left out.
    """

    status: Status
    unexpected: tuple[Change, ...] = ()
    missing: tuple[Change, ...] = ()
    mismatches: tuple[str, ...] = ()
    reason: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def is_pass(self) -> bool:
        return self.status == "pass"

    def __bool__(self) -> NoReturn:
        raise TypeError("a verdict has three values: test `verdict.is_pass` or `verdict.status`")

    def __str__(self) -> str:
        lines = [self.status + (f": {printable(self.reason)}" if self.reason else "")]
        for label, items in (
            ("unexpected", self.unexpected),
            ("missing", self.missing),
            ("content", self.mismatches),
            ("note", self.notes),
        ):
            for item in items[:_SHOWN]:
                text = printable(str(item), keep="\n")
                lines.append(f"  {label}: {indent(text, '    ').lstrip()}")
            if len(items) > _SHOWN:
                lines.append(f"  {label}: and {len(items) - _SHOWN:,} more")
        return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class Completion:
    """A judged case, with every change that was seen, expected or not."""

    case_id: str
    strategy: str
    verdict: Verdict
    changes: tuple[Change, ...] = ()
