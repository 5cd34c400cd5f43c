"""The strategies about content: awkward text to write, and awkward files to write in."""

from collections.abc import Iterator
from typing import Any

from adlc.model.pointer import Pointer
from adlc.model.trial import Plant
from adlc.strategies.mutation import Mutation

# Plain words that frame a text, so that it can be found in a file however damaged it is.
OPEN, CLOSE = "adlcopen", "adlcclose"

_ONE_LINE = (
    ("template_text", "$& $1 $$ $` $'"),
    ("template_text", r"\1 \g<0> \n \\ C:\temp"),
    ("template_text", "{0} {name} {{7*7}} ${name} %s %(name)s 100%"),
    ("template_text", "<b>&amp; \"double\" 'single' %41 a+b</b>"),
    ("unicode_text", "caf\u00e9 cafe\u0301 \ufb01 \u65e5\u672c \U0001f600"),
    ("large_text", "0123456789abcdef" * 20_000),
)
_WHOLE_FILE = (
    ("line_endings", f"{OPEN}\r\none\rtwo\n\r\n{CLOSE}"),
    ("whitespace", f"\n  {OPEN} \t\n\n\n{CLOSE}  \n\n"),
    ("unicode_text", f"\ufeff{OPEN}\u2028\u00a0{CLOSE}"),
)
_LAST_LINES = 2
_LATIN_1 = "caf\xe9 in Latin-1\n"


def awkward_texts(pointer: Pointer, ending: str | None) -> Iterator[Mutation]:
    """`ending` is what follows the text where a file holds just that; else None."""
    claims: dict[str, Any] = {"text": list(pointer), "owes": "the text was written nowhere"}
    if ending is not None:
        claims["ending"] = ending
    for strategy, text in _ONE_LINE:
        yield Mutation(strategy, f"{OPEN} {text} {CLOSE}", claims=claims)
    # A format that holds the text as one field of many may rightly tidy its spacing.
    for strategy, text in _WHOLE_FILE if ending is not None else ():
        yield Mutation(strategy, text, claims=claims)


def awkward_files(value: str, path: str, old: bytes, new: bytes) -> Iterator[Mutation]:
    """The same edit as turned `old` into `new`, on the file saved in other ways."""
    lines = old.decode("latin-1").splitlines(keepends=True)
    survivors = set(new.decode("latin-1").splitlines(keepends=True))
    kept = [line for line in lines if line in survivors and line.strip()]
    if b"\r" in old or len(kept) < max(len(lines) / 2, 3):
        return

    def planted(strategy: str, content: list[str], keeps: list[str]) -> Mutation:
        plant = Plant("file", path, "".join(content))
        return Mutation(strategy, value, (plant,), {"file": path, "keeps": keeps[:20]})

    def crlf(rows: list[str]) -> list[str]:
        return [row.replace("\n", "\r\n") for row in rows]

    yield planted("line_endings", crlf(lines), crlf(kept))
    # New lines go between two that the edit keeps, and after those that it may count.
    if lines[-_LAST_LINES:] == kept[-_LAST_LINES:]:
        for strategy, line in (
            ("foreign_encoding", _LATIN_1),
            ("whitespace", "\tspaces at the end  \n"),
            ("whitespace", "form\x0cfeed and \xe2\x80\xa8 separator\n"),
        ):
            yield planted(strategy, [*lines[:-1], line, lines[-1]], [line, *kept])
    if new.startswith(lines[0].encode("latin-1")):
        first = "\xef\xbb\xbf" + lines[0]
        yield planted("byte_order_mark", [first, *lines[1:]], [first])


def awkward_cargo(value: str, source: str, target: str, *, is_moved: bool) -> Iterator[Mutation]:
    """A file that is moved or copied must arrive as it was."""
    for strategy, line in (
        ("line_endings", "saved on Windows\r\n"),
        ("foreign_encoding", _LATIN_1),
    ):
        plant = Plant("file", source, f"first line\n{line}")
        yield Mutation(strategy, value, (plant,), {"file": target, "keeps": [line]})
    if is_moved:
        plant = Plant("file", source, "For the owner only.\n", 0o600)
        yield Mutation("file_mode", value, (plant,), {"moves": [source, target]})


def other_modes(value: str, path: str, data: bytes) -> Iterator[Mutation]:
    for mode in (0o755, 0o600):
        yield Mutation("file_mode", value, (Plant("file", path, data.decode("latin-1"), mode),))


def existing_target(value: str, path: str) -> Mutation:
    plant = Plant("file", path, "Work that exists nowhere else.\n")
    return Mutation("existing_target", value, (plant,), {"spares": path})
