"""A comparison of two results, for a terminal and as Markdown for a pull request."""

import re

from adlc.model.comparison import Comparison, Difference
from adlc.model.footprint import LIMIT
from adlc.model.text import printable
from adlc.report import excerpts
from adlc.report.layout import BLANK, WIDTH, Line, heading, outcome, verdict_word
from adlc.report.terminal import describe_server, note_lines

SERVER = "(the server)"
_SIGNS = {"gained": "+", "lost": "-", "changed": "~"}
_MAX_MARKDOWN = 50_000
"""GitHub refuses a comment of more than 65,536 characters."""


def describe_difference(difference: Difference) -> str:
    return f"{_SIGNS[difference.trend]} {difference.kind:<11} {printable(difference.text, 400)}"


def comparison_lines(result: Comparison, width: int = WIDTH) -> list[Line]:
    lines: list[Line] = []
    for tool, differences in result.by_tool().items():
        lines.append(heading(excerpts.name(tool or SERVER)))
        for each in differences:
            style = "red" if each.fails else "green" if each.trend == "lost" else "yellow"
            lines.append(((f"  {describe_difference(each)}", style),))
        lines.append(BLANK)
    lines += note_lines("Not compared", result.unseen, width)
    lines += note_lines("Could not judge", result.doubts, width)
    lines += [((sentence, "dim"),) for sentence in re.split(r"(?<=\.) ", LIMIT)]
    last = outcome(result.status, result.summary, is_partial=result.is_partial)
    return [*lines, ((_versions(result), "dim"),), last]


def markdown(result: Comparison) -> str:
    """All that a server wrote stands in code, where nothing is markup or a mention."""
    word = verdict_word(result.status, is_partial=result.is_partial)
    parts = [f"### adlc: {word}, {result.summary}", _code(_versions(result))]
    rows = [
        row
        for tool, differences in result.by_tool().items()
        for row in (f"@@ {excerpts.name(tool or SERVER)} @@", *map(_row, differences))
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


def _row(difference: Difference) -> str:
    return re.sub("^~", "!", describe_difference(difference))


def _versions(result: Comparison) -> str:
    return f"from {describe_server(result.old)} to {describe_server(result.new)}"


def _code(text: str) -> str:
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
