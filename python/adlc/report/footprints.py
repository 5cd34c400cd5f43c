"""Tools by their effects, beside what their hints claim."""

import textwrap
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import NamedTuple

from adlc.model.footprint import KINDS, LIMIT, Effects
from adlc.model.home import CREDENTIALS
from adlc.model.place import Place
from adlc.model.result import RunResult
from adlc.model.text import printable
from adlc.report import excerpts
from adlc.report.layout import BLANK, Line, heading

_CLAIMS = {
    "readOnlyHint": {True: "read-only", False: "writes"},
    "destructiveHint": {True: "destructive", False: "additive"},
    "idempotentHint": {True: "idempotent"},
    "openWorldHint": {True: "open-world", False: "closed-world"},
}
_PLACES = {"{workspace}": "workspace", "~": "HOME", "{code}": "its-code", "{project}": "project"}
_MAX_ROWS = 16
_MAX_LINES = 3
_MAX_WORD = 28


class Row(NamedTuple):
    """`caveat` says why a tool's footprint may be short."""

    name: str
    claims: list[str]
    effects: Effects
    caveat: str = ""


def rows_of(result: RunResult) -> list[Row]:
    """The server's comes last. There are none if effects were not recorded."""
    if result.server.effects is None:
        return []
    rows = [
        Row(tool.name, _claims(tool.hints), tool.effects or Effects(), tool.status * is_short)
        for tool in (*result.tools, *result.resources)
        for is_short in [tool.status != "exercised"]
        if tool.status != "skipped"
    ]
    return rows + [Row("(the server)", [], result.server.effects)] * any(result.server.effects)


def footprint_lines(result: RunResult, width: int) -> list[Line]:
    """Tools that read alike in brief share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for row in rows_of(result):
        cells = (" ".join(row.claims), *(_brief(kind, row.effects) for kind in KINDS))
        groups.setdefault(cells, []).append(excerpts.name(row.name) + "?" * bool(row.caveat))
    if not any(any(cells[1:]) for cells in groups):
        return []
    table = [("tools", "hints", *KINDS), *((_names(it), *cells) for cells, it in groups.items())]
    used = [n for n in range(len(table[0])) if any(row[n] for row in table[1:])]
    table = [tuple(row[n] for n in used) for row in table]
    widths = _widths(table, width - 2)
    lines: list[Line] = [heading("Footprints", "--json and --html give them in full")]
    for number, cells in enumerate(table[: _MAX_ROWS + 1]):
        lines += _wrapped(cells, widths, "" if number else "dim")
    notes = [f"... and {len(groups) - _MAX_ROWS} more rows"] * (len(groups) > _MAX_ROWS)
    notes += ["? marks a tool that was not exercised."] * any("?" in row[0] for row in table)
    notes += textwrap.wrap(LIMIT, width - 2)
    return [*lines, *(((f"  {note}", "dim"),) for note in notes), BLANK]


def _claims(hints: Mapping[str, bool]) -> list[str]:
    # The other two mean nothing for a tool that only reads.
    names = ("readOnlyHint", "openWorldHint") if hints.get("readOnlyHint") else _CLAIMS
    return [_CLAIMS[it][hints[it]] for it in names if hints.get(it) in _CLAIMS[it]]


def _brief(kind: str, effects: Effects) -> str:
    texts = [each.text for each in effects if each.kind == kind]
    if kind == "requests":
        methods, hosts = ([it.split("/")[0].split(" ")[n] for it in texts] for n in (0, -1))
        words = [*methods, *hosts]
    elif kind in ("programs", "connections"):
        words = [text.partition(" ")[0] for text in texts]
    else:
        words = sorted(map(_place, texts), reverse=True)
    return " ".join(printable(word, _MAX_WORD) for word in dict.fromkeys(words))


def _place(pattern: str) -> str:
    if Place(pattern).in_home in CREDENTIALS:
        return "credentials"
    start = pattern.partition("/")[0]
    return _PLACES.get(start, "database" if ":" in start else "elsewhere")


def _names(names: list[str]) -> str:
    return " ".join(
        names if len(names) <= _MAX_LINES else [*names[:2], f"+{len(names) - 2}\xa0more"]
    )


def _widths(table: list[tuple[str, ...]], room: int) -> list[int]:
    """The widest column gives way first, but no word is broken."""
    columns = list(zip(*table, strict=True))
    widths = [max(map(len, column)) for column in columns]
    least = [max(len(word) for cell in column for word in cell.split(" ")) for column in columns]
    while sum(widths) + 2 * len(widths) > room and widths != least:
        widths[max(range(len(widths)), key=lambda n: widths[n] - least[n])] -= 1
    return widths


def _wrapped(row: tuple[str, ...], widths: list[int], style: str) -> Iterator[Line]:
    options = {"break_long_words": False, "break_on_hyphens": False}
    cells = (textwrap.wrap(cell or "-", n, **options) for cell, n in zip(row, widths, strict=True))  # type: ignore[arg-type]
    for texts in zip_longest(*cells, fillvalue=""):
        padded = (
            f"  {text:<{n}}".replace("\xa0", " ") for text, n in zip(texts, widths, strict=True)
        )
        yield tuple((text, style or "bold" * (not n)) for n, text in enumerate(padded))
