"""Taking credentials out of lines of source code. Where there is doubt, the value goes."""

import re
from collections.abc import Iterator, Sequence

from adlc.model.credentials import Span, is_credential, joined, replaced, spans_in_code
from adlc.model.secret import REDACTED

_LITERAL = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*+)\1""")
_NAME = re.compile(r"[A-Za-z_][\w-]*")
_MIXED = re.compile(r"(?<![\w+-])(?=[\w+-]*\d)(?=[\w+-]*[A-Za-z])[\w+-]{10,}=*", re.A)
# The name of a variable, a method, a scheme, or a text that is built from others.
_NO_VALUE = re.compile(
    r"[A-Z]+(_[A-Z]+)+|GET|POST|PUT|PATCH|DELETE|(?i:bearer|basic|token) ?|\w+://.*|/.*|.*\{.+\}.*|"
)
_PARAMETER = re.compile(r"[?&]([\w-]+)=([\w.%+-]+)")
_ANY_VALUE = "a-value-1"


def without_credentials(lines: Sequence[str]) -> list[str]:
    """A name at the end of one line may be that of the value in the next."""
    shown = []
    for above, line in zip(["", *lines], lines, strict=False):
        is_continued = above.rstrip().endswith(("=", ":", "(", "[", "||", "??"))
        spans = [*spans_in_code(line), *(it.span() for it in _MIXED.finditer(line) if _is_odd(it))]
        if _names_one(f"{above if is_continued else ''} {line}"):
            spans += _values(line)
        shown.append(replaced(line, joined(spans), lambda _: REDACTED))
    return shown


def _is_odd(word: re.Match[str]) -> bool:
    """A name such as `toBase64String` or `sha256_digest` has its digits in one place."""
    digits = re.findall(r"\d+", word[0])
    return len(digits) > 1 or len(digits[0]) > 3 or len(word[0]) > 23


def _names_one(text: str) -> bool:
    return any(is_credential(name, _ANY_VALUE) for name in _NAME.findall(text))


def _values(line: str) -> Iterator[Span]:
    for literal in _LITERAL.finditer(line):
        is_a_key = re.match(r" *(:|\] *=)", line[literal.end() :]) and "?" not in line
        if not (is_a_key or _NO_VALUE.fullmatch(literal[2])):
            yield literal.span(2)
    yield from (it.span(2) for it in _PARAMETER.finditer(line) if is_credential(it[1], it[2]))
