"""The strategies about content: awkward text to write, and awkward files to write in."""

import posixpath
from collections.abc import Iterator, Mapping

from adlc.guess.arguments import is_forced
from adlc.model.case import ArenaCase
from adlc.model.names import WORD, named
from adlc.model.oracle import Ambiguous, KeepsLines, KeepsMode, Oracle, Owes, Spares, StoresText
from adlc.model.place import Place
from adlc.model.pointer import walk
from adlc.model.step import Plant
from adlc.strategies.strategy import Argument, Kind, Variation, strategy

# Plain words that frame a text, so that it can be found in a file however damaged it is.
OPEN, CLOSE = "adlcopen", "adlcclose"

_PROSE = ("", ".txt", ".md", ".log", ".rst", ".py", ".js", ".sh")
_LAST_LINES = 2
_LATIN_1 = "caf\xe9 in Latin-1\n"
_FIELDS = ("adlcday: 2024-01-15\n", "adlctime: 10:30\n", "adlcrelease: 1.10\n")


@strategy(Kind.CONTENT)
def template_text(argument: Argument) -> Iterator[Variation]:
    yield from _line(argument, "$& $1 $$ $` $'")
    yield from _line(argument, r"\1 \g<0> \n \\ C:\temp")
    yield from _line(argument, "{0} {name} {{7*7}} ${name} %s %(name)s 100%")
    yield from _line(argument, "<b>&amp; \"double\" 'single' %41 a+b</b>")


@strategy(Kind.CONTENT)
def unicode_text(argument: Argument) -> Iterator[Variation]:
    yield from _line(argument, "caf\u00e9 cafe\u0301 \ufb01 \u65e5\u672c \U0001f600")
    yield from _whole_file(argument, f"\ufeff{OPEN}\u2028\u00a0{CLOSE}")


@strategy(Kind.CONTENT)
def large_text(argument: Argument) -> Iterator[Variation]:
    if argument.role and argument.role.is_text:
        yield from _line(argument, "0123456789abcdef" * 20_000)


@strategy(Kind.CONTENT)
def existing_target(argument: Argument) -> Iterator[Variation]:
    is_spared = argument.tool.spares_existing and not is_forced(argument.sent)
    if is_spared and (path := _created(argument)):
        yield _planted(argument, path, "Work that exists nowhere else.\n", Spares(path))


@strategy(Kind.CONTENT)
def file_mode(argument: Argument) -> Iterator[Variation]:
    role, path = argument.role, _referent(argument)
    if role and role.copied_to and role.is_moved and is_prose(path):
        oracle = KeepsMode(path, role.copied_to)
        yield _planted(argument, path, "For the owner only.\n", oracle, mode=0o600)
    elif role and (target := path if role.edited else _created(argument)):
        text = role.edited[0].decode("latin-1") if role.edited else "Older text.\n"
        yield from (_planted(argument, target, text, mode=mode) for mode in (0o755, 0o600))


@strategy(
    Kind.CONTENT,
    "The whole file is normalised on its way in or out. Edit it as bytes, or restore its line "
    "endings.",
)
def line_endings(argument: Argument) -> Iterator[Variation]:
    yield from _whole_file(argument, f"{OPEN}\r\none\rtwo\n\r\n{CLOSE}")
    lines, kept = ([row.replace("\n", "\r\n") for row in rows] for rows in _lines(argument))
    if lines:
        yield _edited(argument, lines, kept)
    yield from _carried(argument, "saved on Windows\r\n")
    yield from _only_read(argument, "\xef\xbb\xbfsaved on Windows  \r\n\twith no last line end")


@strategy(
    Kind.CONTENT,
    "The whole file is decoded and encoded again with losses. Edit it as bytes, or refuse a file "
    "that is not valid UTF-8.",
)
def foreign_encoding(argument: Argument) -> Iterator[Variation]:
    yield from _among_kept(argument, _LATIN_1)
    yield from _among_kept(argument, "binary \0\x89\xff\xfe\n")
    yield from _carried(argument, _LATIN_1)
    yield from _only_read(argument, _LATIN_1)


@strategy(
    Kind.CONTENT, "Text is split into lines, trimmed and joined again. Keep its spacing as it is."
)
def whitespace(argument: Argument) -> Iterator[Variation]:
    yield from _whole_file(argument, f"\n  {OPEN} \t\n\n\n{CLOSE}  \n\n")
    yield from _among_kept(argument, "\tspaces at the end  \n")
    yield from _among_kept(argument, "form\x0cfeed and \xe2\x80\xa8 separator\n")


@strategy(Kind.CONTENT, "The decoder drops the mark, and the encoder does not put it back.")
def byte_order_mark(argument: Argument) -> Iterator[Variation]:
    lines, _ = _lines(argument)
    edited = argument.role and argument.role.edited
    if lines and edited and edited[1].startswith(lines[0].encode("latin-1")):
        first = "\xef\xbb\xbf" + lines[0]
        yield _edited(argument, [first, *lines[1:]], [first])


@strategy(
    Kind.CONTENT,
    "The front matter is parsed and written again, which changes its values. Leave its text alone, "
    "or edit it with a parser that keeps it.",
)
def front_matter(argument: Argument) -> Iterator[Variation]:
    """An edit by line number would land in it."""
    lines, _ = _lines(argument)
    if lines and not any(type(value) is int for _, value in walk(argument.sent, items=1)):
        path, rest = _referent(argument), "".join(lines)
        text = f"---\n{''.join(_FIELDS)}---\n{rest}"
        if not rest.startswith("---"):
            yield _planted(argument, path, text, KeepsLines(path, _FIELDS, may_go=True))


@strategy(Kind.CONTENT, "The matches are not counted. Refuse the edit unless there is just one.")
def repeated_text(argument: Argument) -> Iterator[Variation]:
    lines, kept = _lines(argument)
    tool, values = argument.tool, [value for _, value in walk(argument.sent, items=1)]
    if lines and tool.wants_one_match and not any(type(it) in (int, bool) and it for it in values):
        sought = [
            it for it in values if isinstance(it, str) and it.strip() and it != argument.value
        ]
        again = [line for line in lines if line not in kept and any(it in line for it in sought)]
        if again:
            path = _referent(argument)
            yield _planted(argument, path, "".join([*lines, *again]), Ambiguous(path))


def private_stores(seed: ArenaCase, stores: Mapping[str, bool]) -> Iterator[ArenaCase]:
    """The seed, with a store of the server's at mode 600. If it is not there, a call makes it."""
    for path, is_there in stores.items():
        maker = [] if is_there else [named(seed.call, f"{WORD}two")]
        private = Plant("copy", path, path, 0o600)
        yield ArenaCase(
            (*seed.setup, *maker, private, seed.call), file_mode.__name__, oracles=seed.oracles
        )


def _line(argument: Argument, text: str) -> Iterator[Variation]:
    return _stored(argument, f"{OPEN} {text} {CLOSE}")


def _whole_file(argument: Argument, text: str) -> Iterator[Variation]:
    """A format that holds the text as one field of many may rightly tidy its spacing."""
    if argument.role and argument.role.ending is not None:
        yield from _stored(argument, text)


def _stored(argument: Argument, text: str) -> Iterator[Variation]:
    if argument.role and argument.role.is_text:
        stores = StoresText(argument.pointer, argument.role.ending)
        yield Variation(text, (), (stores, Owes("the text was written nowhere")))


def _lines(argument: Argument) -> tuple[list[str], list[str]]:
    """The lines of the text file that the seed edits, and those that it keeps, if most are kept."""
    if not (argument.role and argument.role.edited and is_prose(_referent(argument))):
        return [], []
    old, new = (data.decode("latin-1") for data in argument.role.edited)
    lines, survivors = old.splitlines(keepends=True), set(new.splitlines(keepends=True))
    kept = [line for line in lines if line in survivors and line.strip()]
    return ([], []) if "\r" in old or len(kept) < max(len(lines) / 2, 3) else (lines, kept)


def _among_kept(argument: Argument, line: str) -> Iterator[Variation]:
    """A new line goes between two that the edit keeps, and after those that it may count."""
    lines, kept = _lines(argument)
    if lines and lines[-_LAST_LINES:] == kept[-_LAST_LINES:]:
        yield _edited(argument, [*lines[:-1], line, lines[-1]], [line, *kept])


def _edited(argument: Argument, lines: list[str], kept: list[str]) -> Variation:
    path = _referent(argument)
    return _planted(argument, path, "".join(lines), KeepsLines(path, tuple(kept[:20])))


def _carried(argument: Argument, line: str) -> Iterator[Variation]:
    """A file that is moved or copied must arrive as it was."""
    if argument.role and argument.role.copied_to and is_prose(path := _referent(argument)):
        keeps = KeepsLines(argument.role.copied_to, (line,))
        yield _planted(argument, path, f"first line\n{line}", keeps)


def _only_read(argument: Argument, text: str) -> Iterator[Variation]:
    """A reader may tidy what it opens, and save it."""
    path = _referent(argument)
    is_file = argument.role and argument.role.path and not argument.role.path.is_folder
    if argument.tool.is_read_only and path and is_file and is_prose(path):
        yield _planted(argument, path, text)


def _planted(
    argument: Argument, path: str, text: str, *oracles: Oracle, mode: int | None = None
) -> Variation:
    """The seed's own call, on a file that was prepared for it."""
    return Variation(argument.value, (Plant("file", path, text, mode),), oracles)


def _referent(argument: Argument) -> str:
    return (argument.role and argument.role.path and argument.role.path.referent) or ""


def _created(argument: Argument) -> str | None:
    role = argument.role
    is_file = role and role.path and not role.path.is_folder
    return role.created if role and is_file and not Place(role.created or "").is_git else None


def is_prose(path: str) -> bool:
    return posixpath.splitext(path)[1] in _PROSE
