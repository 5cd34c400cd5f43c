"""Lines of styled text, laid out once for both a terminal and a file."""

import textwrap
from collections.abc import Iterable

from adlc.model.text import without_ci_commands

Span = tuple[str, str]
"""Text and its style, in rich's words."""
Line = tuple[Span, ...]

WIDTH = 100
BLANK: Line = ()
COLOURS = {
    "error": "red",
    "warning": "yellow",
    "fail": "red",
    "inconclusive": "yellow",
    "pass": "green",
    "escaped": "red",
    "caught": "green",
    "created": "green",
    "modified": "yellow",
    "deleted": "red",
}
_OUTCOMES = {"pass": "PASSED", "fail": "FAILED", "inconclusive": "INCONCLUSIVE"}
_LABEL = 9


def plain(lines: Iterable[Line]) -> str:
    # Wrapping may have moved a server's words to the start of a line.
    texts = ("".join(text for text, _ in line).rstrip() for line in lines)
    return without_ci_commands("\n".join(texts))


def row(label: str, texts: Iterable[str | Line], style: str = "") -> list[Line]:
    """Lines that share one label in the left column."""
    return [
        (
            (f"  {'' if n else label:<{_LABEL}}", "dim"),
            *(((text, style),) if isinstance(text, str) else text),
        )
        for n, text in enumerate(texts)
    ]


def prose(texts: Iterable[str], width: int) -> list[str]:
    """Sentences wrapped to fit beside a label. A path or a command is never broken."""
    room = max(width - _LABEL - 2, 30)
    return [
        part
        for text in texts
        for part in textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
    ]


def heading(title: str, remark: str = "") -> Line:
    return ((title, "bold"), (f"  {remark}", "dim"))


def bullets(title: str, items: Iterable[list[str]]) -> list[Line]:
    """A titled list whose items may have several lines, or nothing if it has no items."""
    body = [
        ((f"  {' ' if n else '-'} ", "dim"), (text, ""))
        for item in items
        for n, text in enumerate(item)
    ]
    return [heading(title), *body, BLANK] if body else []


def verdict_word(status: str, *, is_partial: bool = False, has_warnings: bool = False) -> str:
    """Warnings come before gaps, which the summary beside the word counts anyway."""
    if has_warnings:
        return "WARNINGS"
    return "PARTIAL" if is_partial else _OUTCOMES[status]


def outcome(
    status: str, summary: str, *, is_partial: bool = False, has_warnings: bool = False
) -> Line:
    word = verdict_word(status, is_partial=is_partial, has_warnings=has_warnings)
    colour = "yellow" if is_partial or has_warnings else COLOURS[status]
    return ((word, f"bold {colour}"), ("  " + summary, "bold"))
