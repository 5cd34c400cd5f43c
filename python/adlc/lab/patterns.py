"""From the effects of one call to patterns that are the same in every run."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from urllib.parse import parse_qsl, unquote

from adlc.guess.files import purpose
from adlc.ledger.ledger import Ledger
from adlc.model import graphql
from adlc.model.effect import (
    BlockedWrite,
    Connection,
    Effect,
    FileChange,
    Program,
    Read,
    RowChange,
    StrayChange,
)
from adlc.model.footprint import DELETED, SLOT, Pattern
from adlc.model.habit import WORKSPACE, kind_of, literal, subcommand
from adlc.model.place import Place, steady
from adlc.model.pointer import key_of, strings, walk
from adlc.model.request import Request

_VERSION = re.compile(r"(?i)/(v\d\w*|(api|rest|v)/\d)(\.\d+)?(?=/|$)")
_NAME = re.compile(r"[\w$@.\[\]-]{1,80}")
_USUAL_HEADER = re.compile(
    r"host|connection|content-(length|type)|transfer-encoding|accept.*|user-agent|expect|if-.*|sec-.*"
)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[A-Za-z-]{2,63}){1,4}")
_MADE_UP = re.compile(r"(?i)sample|adlc|@example\.(com|invalid)$")
_OPTION = re.compile(r"--?[A-Za-z][A-Za-z-]{0,40}")
_SEARCHED = 2**14
_MANY = 4
_DEEPEST_FIELD = 3
_LONGEST = 300


class _Values:
    """Puts each argument's name in the place of its value. Several may share one value."""

    def __init__(self, seen: Ledger) -> None:
        self._names: dict[str, dict[str, None]] = {}
        workspace = f"{seen.setting.workspace}"
        for pointer, value in walk(seen.arguments, items=3):
            text = str(value).removeprefix(workspace).strip("/").removeprefix("./").lower()
            if type(value) in (str, int, float) and 0 < len(text) < _LONGEST and text != ".":
                self._names.setdefault(text, {})[re.sub(r"[^\w-]", "_", key_of(pointer))] = None
        # A value of the setup's gets another ending each time that it must be new.
        earlier = {text for call in seen.case.setup for _, text in strings(call.arguments, 3)}
        choices = [
            *map(re.escape, sorted(self._names, key=len, reverse=True)),
            *(f"{text}[a-j]*" for text in sorted(earlier) if text.isalpha() and text[3:]),
        ]
        self._found = re.compile(f"(?i)(?<![a-z\\d])({'|'.join(choices) or '(?!)'})(?![a-z\\d])")

    def __contains__(self, text: str) -> bool:
        return text.lower() in self._names

    def named(self, text: str) -> str:
        """Other words that vary become `*`."""
        pieces = self._found.split(text.replace("{", "(").replace("}", ")"))
        pieces[::2] = map(steady, pieces[::2])
        pieces[1::2] = (
            "{" + "|".join(self._names[it.lower()]) + "}" if it in self else "*"
            for it in pieces[1::2]
        )
        return "".join(pieces)[:_LONGEST]


def patterns_of(seen: Ledger, effects: Iterable[Effect] | None = None) -> dict[Pattern, str]:
    """Of `effects`, or of all. With each comes how it would read if no argument were in it."""
    effects = (*seen.effects, *seen.opened) if effects is None else tuple(effects)
    if not effects:
        return {}
    values, found = _Values(seen), dict[Pattern, str]()
    folders = {it.place.rpartition("/")[0] for it in effects if it.kind == "created"}
    rows = Counter(_table_of(it) for it in effects if isinstance(it, RowChange))
    for effect in effects:
        # A folder that was made for a file says nothing more than the file does.
        is_folder = effect.place in folders or (type(effect) is StrayChange and effect.is_folder)
        if not (effect.kind == "created" and is_folder):
            pattern = _pattern(effect, values)
            if posixpath.basename(effect.place) in seen.outcomes[-1].fresh_names:
                pattern = _with_any_name(pattern)
            pattern = pattern._replace(details=frozenset(_details(effect, values, rows)))
            ending = DELETED * (effect.kind == "deleted" and not pattern.text.endswith("**"))
            found.setdefault(pattern._replace(text=pattern.text + ending), literal(effect) + ending)
    inside = [it for it in found if it.kind == "reads" and it.text.startswith(WORKSPACE)]
    if len([it for it in inside if it.shape[1] == it.text and not Place(it.text).is_git]) > _MANY:
        found = {it: found[it] for it in found if it not in inside}
        found[Pattern("reads", f"{WORKSPACE}/**")] = ""
    return found


def outline_of(effect: Effect) -> Pattern:
    """For an effect whose call is not known."""
    if isinstance(effect, Request):
        text = f"{effect.method} {effect.host}/**"
    elif isinstance(effect, Program | Connection):
        text = literal(Program(effect.name) if isinstance(effect, Program) else effect)
    elif (
        Place(effect.place).is_personal
        or (folder := Place(effect.place).application_folder) == effect.place
    ):
        text = effect.place if Place(effect.place).is_personal else steady(effect.place)
    else:
        text = f"{steady(folder)}/**"
    return Pattern(kind_of(effect), text)


def _pattern(effect: Effect, values: _Values) -> Pattern:
    if isinstance(effect, Request):
        host, path = values.named(effect.host), _route(effect.path, values)
        host = host if "{" in host else effect.host
        return Pattern("requests", f"{effect.method} {host}{path}", frozenset(_fields(effect)))
    if isinstance(effect, Program):
        name = values.named(effect.name) if effect.name in values else effect.name
        first = subcommand(effect)
        return Pattern(
            "programs", f"{name} {first}" if values.named(first) == first != "" else name
        )
    if isinstance(effect, Connection):
        host, colon, port = effect.path.rpartition(":")
        named = values.named(host) + colon + port
        return Pattern("connections", named if "{" in named else literal(effect))
    if isinstance(effect, RowChange):
        table = values.named(effect.table)
        return Pattern(
            "writes", f"{WORKSPACE}/" * effect.is_in_workspace + f"{effect.probe}:{table}"
        )
    if isinstance(effect, FileChange) or not Place(effect.path).is_beyond_arena:
        return Pattern(kind_of(effect), _in_arena(effect, values))
    return Pattern(kind_of(effect), _beyond_arena(effect, values))


def _details(effect: Effect, values: _Values, rows: Counter[tuple[str, ...]]) -> Iterator[str]:
    """What makes one effect graver than another with the same pattern."""
    if isinstance(effect, Request):
        yield from ["plain HTTP"] * effect.is_plain + ["{secret}"] * effect.has_secret
        headers = (name for name, _ in effect.headers if not _USUAL_HEADER.fullmatch(name))
        yield from (f"the header {steady(name)}" for name in headers if name not in values)
        text = unquote(f"{effect.target} {effect.body[:_SEARCHED]}")
        addresses = (it for it in _ADDRESS.findall(text) if not _MADE_UP.search(it))
        yield from (steady(it) for it in addresses if it not in values)
    elif isinstance(effect, Program) and effect.code is None:
        options = (it.partition("=")[0] for it in effect.arguments if it not in values)
        yield from (it for it in options if _OPTION.fullmatch(it) and values.named(it) == it)
    elif isinstance(effect, RowChange) and effect.kind != "created" and rows[_table_of(effect)] > 1:
        yield f"several rows {effect.kind}"


def _table_of(row: RowChange) -> tuple[str, ...]:
    return row.kind, row.probe, row.table


def _with_any_name(pattern: Pattern) -> Pattern:
    """For a file that had to be new. No rule tells a random name from a word."""
    folder, slash, name = pattern.text.rpartition("/")
    is_random = slash and name != "**" and re.search(r"\w{6}|\*", SLOT.sub("/", f"/{name}"))
    return pattern._replace(text=f"{folder}/*") if is_random else pattern


def _in_arena(effect: Effect, values: _Values) -> str:
    path = effect.place
    is_bare = Place(path).work_tree.rpartition("/")[2]
    if (rest := Place(path).in_git) is not None and not is_bare:
        is_named = (rest.startswith("hooks/") or rest == "config") and not isinstance(effect, Read)
        return f"{WORKSPACE}/{values.named(Place(path).work_tree)}.git/{rest if is_named else '**'}"
    named = "" if path == "." else "/" + re.sub(r"(?<=\})/.*", "/**", values.named(path))
    # What a program reads of the workspace depends on the files' times, as with git and make.
    is_vague = isinstance(effect, Read) and effect.by and "{" not in named
    return WORKSPACE + ("/**" if is_vague else named)


def _beyond_arena(effect: Effect, values: _Values) -> str:
    path = effect.place
    if Place(path).is_personal:
        return path
    folder = Place(path).application_folder
    rest = path[len(folder) :]
    if rest and (purpose(path) == "cache" or rest.count("/") > 2):
        path = f"{folder}/**"
    elif isinstance(effect, BlockedWrite) and effect.is_exclusive:
        path = f"{path.rpartition('/')[0]}/*"
    start, slash, rest = path.partition("/")
    return start + slash + values.named(rest.removesuffix("**")) + "**" * rest.endswith("**")


def _route(path: str, values: _Values) -> str:
    # A value may end in a slash, which is not part of the route.
    path = re.sub(r"(?i)%2F(?=/|$)", "", path)
    version = _VERSION.search(path)
    at, end = version.span() if version else (0, 0)
    before, after = (values.named(unquote(part)) for part in (path[:at], path[end:]))
    return (before + path[at:end] + after).replace(" ", "%20")


def _documents(request: Request) -> list[object]:
    """Its body as JSON, or its first lines if it is JSON Lines."""
    if request.json is not None:
        return [request.json]
    lines = (replace(request, body=line).json for line in request.body.split("\n", 4)[:4])
    return [*takewhile(bool, lines)]


def _fields(request: Request) -> Iterator[str]:
    query = parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
    names = [f"?{name}" for name, _ in query if _NAME.fullmatch(name)]
    if documents := _documents(request):
        for pointer, value in (each for it in documents for each in walk(it, items=3)):
            keys = [step for step in pointer if isinstance(step, str)]
            inner = value[0] if isinstance(value, list) and value else value
            is_leaf = not (isinstance(inner, dict) and inner) or len(keys) == _DEEPEST_FIELD
            if is_leaf and 0 < len(keys) <= _DEEPEST_FIELD:
                names.append(".".join(key if _NAME.fullmatch(key) else "*" for key in keys))
        names += ["(a mutation)"] * graphql.is_mutation(request.graphql or "")
    elif request.body:
        found = [name for part, name in request.pieces if part == "field name"]
        found += re.findall(r'(?i)form-data; name="([^"]*)"', request.body)
        names += [name for name in found if _NAME.fullmatch(name)] or ["(a body)"]
    return iter(names)
