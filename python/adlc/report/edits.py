"""An edit of the source, cut into the pieces that reports show."""

from typing import NamedTuple

from adlc.model.gauntlet import Excerpt, Ruling
from adlc.model.text import printable


class SourceLine(NamedTuple):
    """The edit replaces `old`, which is None on a line that it leaves alone.

    The last line that it touches has the `new` text.
    """

    number: int
    before: str
    old: str | None = None
    new: str | None = None
    after: str = ""


def source_lines(excerpt: Excerpt) -> list[SourceLine]:
    top, left, bottom, right = excerpt.span or (0, 0, -1, 0)
    last = min(bottom, excerpt.first + len(excerpt.lines) - 1)
    lines = []
    for number, whole in enumerate(excerpt.lines, excerpt.first):
        text = whole.rstrip("\r\n")
        if top <= number <= bottom:
            start = left if number == top else _indent(text)
            end = right if number == bottom else len(text)
            before, old, after = map(_spaced, (text[:start], text[start:end], text[end:]))
            new = _spaced(excerpt.instead or "") if number == last else None
            lines.append(SourceLine(number, before, old, new, after))
        else:
            lines.append(SourceLine(number, _spaced(text)))
    return lines


def difference(ruling: Ruling) -> tuple[str, str] | None:
    """The whole lines that an edit touches, before it and after, without their indent."""
    if not (touched := _touched(ruling)):
        return None
    first, last = touched[0], touched[-1]
    cut = _indent(first.before)
    texts = (f"{it.before}{it.old}{it.after}" for it in touched)
    old = "\n".join(text[min(cut, _indent(text)) :] for text in texts)
    return old, f"{first.before[cut:]}{last.new}{last.after}"


def in_brief(ruling: Ruling) -> str:
    """On one line: "`a < b` -> `a <= b`", or nothing if it is no edit."""
    if not (touched := _touched(ruling)):
        return ""
    sides = (" ".join(it.old or "" for it in touched), touched[-1].new or "")
    return " -> ".join(f"`{printable(side, 80)}`" for side in sides)


def place(ruling: Ruling) -> str:
    """The `path:line` of the sabotage."""
    return (
        "{}:{}".format(*ruling.spot)
        if ruling.excerpt and ruling.location
        else ruling.location or ""
    )


def _touched(ruling: Ruling) -> list[SourceLine]:
    lines = source_lines(ruling.excerpt) if ruling.excerpt else []
    return [line for line in lines if line.old is not None]


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _spaced(text: str) -> str:
    return text.replace("\t", "    ")
