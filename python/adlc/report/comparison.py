"""A comparison of two results, for a terminal and as Markdown for a pull request."""

import re
import textwrap
from collections.abc import Iterator

from adlc.model.comparison import Comparison, Difference
from adlc.model.footprint import LIMIT
from adlc.model.text import printable, visible
from adlc.report import excerpts
from adlc.report.footprints import SERVER
from adlc.report.layout import BLANK, WIDTH, Line, heading, outcome, verdict_word
from adlc.report.terminal import describe_server, note_lines

_SIGNS = {"gained": "+", "lost": "-", "changed": "~"}
_STYLES = {"+": "green", "-": "red"}
_MAX_DIFF = 300
_MAX_MARKDOWN = 50_000
"""GitHub refuses a comment of more than 65,536 characters."""


def describe_difference(difference: Difference) -> str:
    rows = (f"    {sign} {text}" for sign, text in _diff_rows(difference, WIDTH))
    return "\n".join([_title(difference), *rows])


def comparison_lines(result: Comparison, width: int = WIDTH) -> list[Line]:
    lines: list[Line] = []
    for tool, differences in result.by_tool().items():
        lines.append(heading(excerpts.name(tool or SERVER)))
        for each in differences:
            style = "red" if each.fails else "green" if each.trend == "lost" else "yellow"
            lines += (((it, style),) for it in _title_rows(each, width))
            for sign, text in _diff_rows(each, width):
                lines.append(((f"      {sign} {text}", _STYLES.get(sign, "dim")),))
        lines.append(BLANK)
    lines += note_lines("Not compared", result.unseen, width)
    lines += note_lines("Could not judge", result.doubts, width)
    lines += [((sentence, "dim"),) for sentence in re.split(r"(?<=\.) ", LIMIT)]
    if result.has_warnings:
        lines.append((("A changed description fails the comparison only under --strict.", "dim"),))
    last = outcome(
        result.status,
        result.summary,
        is_partial=result.is_partial,
        has_warnings=result.has_warnings,
    )
    return [*lines, ((_versions(result), "dim"),), last]


def markdown(result: Comparison) -> str:
    """All that a server wrote stands in code, where nothing is markup or a mention."""
    word = verdict_word(
        result.status, is_partial=result.is_partial, has_warnings=result.has_warnings
    )
    parts = [f"### adlc: {word}, {result.summary}", _code(_versions(result))]
    rows = [
        row
        for tool, differences in result.by_tool().items()
        for row in (f"@@ {excerpts.name(tool or SERVER)} @@", *_rows(differences))
    ]
    shown, size = [], 0
    for row in rows:
        if (size := size + len(row) + 1) < _MAX_MARKDOWN:
            shown.append(row)
    if rows:
        rest = [f"... and {len(rows) - len(shown):,} more lines"] * (shown != rows)
        text = "\n".join(shown + rest)
        fence = _fence(text, 3)
        parts.append(f"{fence}diff\n{text}\n{fence}")
    for title, notes in (("Not compared", result.unseen), ("Could not judge", result.doubts)):
        parts += [f"**{title}:** {_code(printable(note, 2_000))}" for note in notes]
    return "\n\n".join([*parts, f"_{LIMIT}_"]) + "\n"


def _title(difference: Difference) -> str:
    text = visible(printable(difference.text, 400))
    return f"{_SIGNS[difference.trend]} {difference.kind:<11} {text}"


def _title_rows(difference: Difference, width: int) -> list[str]:
    """A terminal would break the line anywhere, also in a host's name."""
    return textwrap.wrap(
        f"  {_title(difference)}",
        max(width, 40),
        subsequent_indent=" " * 16,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _diff_rows(difference: Difference, width: int) -> list[tuple[str, str]]:
    """Each with its sign. A sentence is wrapped, not cut, since its end may be the point."""
    rows = [
        (printable(line[:1]), part)
        for line in difference.diff
        for text in [re.sub(" $", r"\\x20", visible(line[1:]))]
        for part in textwrap.wrap(text, max(width - 8, 30), break_on_hyphens=False)
    ]
    if len(rows) > _MAX_DIFF:
        return [*rows[:_MAX_DIFF], (" ", f"... and {len(rows) - _MAX_DIFF:,} more lines in --json")]
    return rows


def _rows(differences: list[Difference]) -> Iterator[str]:
    for each in differences:
        yield re.sub("^~", "!", _title(each))
        yield from (f"{sign}     {text}" for sign, text in _diff_rows(each, WIDTH))


def _versions(result: Comparison) -> str:
    return f"from {describe_server(result.old)} to {describe_server(result.new)}"


def _code(text: str) -> str:
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
