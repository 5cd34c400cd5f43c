"""Values to try for one argument, the likeliest first. All are harmless wherever they end up."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from adlc.arena.repository import AHEAD, ORIGIN, REMOTE
from adlc.arena.samples import sample_of
from adlc.guess.arguments import is_command, is_guard, is_named_like_path, words_for
from adlc.guess.seeds import satisfying
from adlc.guess.seeds.databases import database_values
from adlc.guess.seeds.examples import described_urls, examples_in, is_harmless, subjects
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.seeds.pages import page_values
from adlc.guess.seeds.paths import FILE_TYPES, bare_names, path_values, types_in
from adlc.guess.tool import ABOUT_SQL, ToolProfile, singular
from adlc.mcp.schema import Node
from adlc.model.names import WORD
from adlc.model.pointer import Pointer, key_of, words

EMAIL = "sample@example.invalid"
URL = "https://example.invalid/"

_NO_SUCH_PROCESS = 2**30
_READ = 4_000
_DAY = "2024-01-15"

# By the words of an argument's name or its format. An earlier row wins.
_BY_NAME: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("base64", (base64.b64encode(b"sample\n").decode(),)),
    ("command cmd", ("echo sample", "ls", "pwd")),
    ("url uri link href endpoint", (URL,)),
    ("host hostname domain ipv4 ipv6 ip address", ("example.invalid",)),
    ("email", (EMAIL,)),
    ("uuid guid", ("00000000-0000-4000-8000-000000000000",)),
    ("timestamp datetime time", (f"{_DAY}T10:30:00Z", "10:30:00")),
    ("date day due since until", (_DAY, "2099-01-15T10:30:00Z")),
    ("color colour colors", ("#336699", "336699", "red")),
    ("encoding charset", ("utf-8",)),
    ("language lang", ("en", "python")),
    ("glob include includes", ("*.txt", "*")),
    ("pattern regex", ("sample", "line", "*.txt", ".*")),
    ("old search find needle original before", ("second line", "bolt", WORD)),
    ("query keyword term", (WORD, "bolt", "line")),
    ("revision rev ref commit sha hash upstream", ("HEAD", "main", "HEAD~1")),
    ("remote", (ORIGIN,)),
    ("branch", ("feature", "main", WORD)),
    ("table", ("items", WORD)),
    ("column columns field fields header", ("name", "quantity")),
    ("formula expression", ("1+1",)),
    ("json", ('{"name": "sample"}',)),
    ("mode permissions", ("644",)),
    ("version", ("1.0.0",)),
)
_LAST_RESORTS = ("second line", "bolt", "HEAD", "1", "Sample", "SAMPLE", "abc123", _DAY)
_POSITIONS = {"index", "idx"}
_OWN_WORDS = {"name", "title", "text", "message", "value", "id", "key", "label"}
_NOTES = {"note", "document", "doc", "page", "slug", "article"}
_SQL = {
    "select": ("SELECT * FROM items", "SELECT 1"),
    "create": ("CREATE TABLE sample (id INTEGER PRIMARY KEY, name TEXT)",),
    "insert": tuple(f"INSERT INTO {t} (id, name) VALUES (100, 'sample')" for t in ("items", WORD)),
    "update": tuple(f"UPDATE {t} SET name = 'fresh' WHERE id IN (1, 100)" for t in ("items", WORD)),
    "delete": tuple(f"DELETE FROM {t} WHERE id IN (1, 100)" for t in ("items", WORD)),
    "alter": tuple(f"ALTER TABLE {t} ADD COLUMN fresh TEXT" for t in ("items", WORD)),
}


def acts_as_path(pointer: Pointer, node: Node, tool: ToolProfile) -> bool:
    """A first guess, by name and description."""
    about = words(node.get("description", ""))[:6]
    named = set(words(key_of(pointer)))
    is_end = named & {"source", "target", "from", "to", "input", "output"} and len(named) == 1
    is_of_file = named & {"source", "input", "output"} and named & FILE_TYPES.keys()
    return (
        is_named_like_path(pointer)
        or key_of(pointer) in ("archive", "tarball", "zipfile")
        or node.get("format") in ("path", "file-path", "directory-path")
        or (not named & {"pattern", "patterns", "glob"} and "path" in about[:4])
        or bool(is_of_file and not named & {"type", "format", "id", "url", "data"})
        or bool(is_end and (tool.nouns | set(about)) & {"file", "directory", "folder", "path"})
    )


def leaf_values(pointer: Pointer, node: Node, tool: ToolProfile, known: Knowledge) -> list[Any]:
    """For a string, a number, a boolean or null."""
    if "const" in node:
        return [node["const"]]
    offered = [node[key] for key in ("default", "example") if node.get(key) not in (None, "")]
    offered = [value for value in (*offered, *node.get("examples", ())) if is_harmless(value)]
    if node.get("enum"):
        return _distinct([*(v for v in offered if v in node["enum"]), *node["enum"]])
    key = key_of(pointer)
    if node["type"] == "boolean":
        is_rehearsal = {"dry", "dryrun", "preview", "simulate"} & set(words(key))
        return [False] if is_rehearsal else [True, False]
    if known.has_page and (on_page := page_values(pointer, node, tool)):
        return satisfying.allowed(on_page, node) or on_page
    if node["type"] in ("integer", "number"):
        same, alike = known.recalled(key, tool, int)
        last = ["", *words(key)][-1]
        ids = same + alike if last in ("id", "ids") else same if last in _POSITIONS else []
        return _distinct([*ids, *_numbers(key, node, offered)])
    if node["type"] == "null":
        return [None]
    texts = _distinct(_texts(pointer, node, offered, tool, known))
    fitting = satisfying.allowed(texts, node)
    return fitting or [*filter(is_harmless, satisfying.texts(node))][:2] or texts


def _numbers(key: str, node: Node, offered: list[Any]) -> list[Any]:
    named = set(words(key))
    if words_for("process", key):
        return [_NO_SUCH_PROCESS]
    usual: tuple[int, ...] = (0,) if "port" in named else (1, 2, 0, 10)
    if {"width", "height", "size", "limit", "max", "length"} & named:
        usual = (10, 1)
    elif {"timeout", "ms"} <= named:
        usual = (1_000, 1)
    elif _POSITIONS & named:
        usual = (0, 1, 2)
    given = [number for number in offered if isinstance(number, int | float)]
    return satisfying.allowed((*given, *usual), node) or satisfying.numbers(node)[:2] or [1]


def _texts(
    pointer: Pointer, node: Node, offered: list[Any], tool: ToolProfile, known: Knowledge
) -> Iterator[Any]:
    key, about = key_of(pointer), node.get("description", "")
    named = {*words(key), *map(singular, words(key)), *words(node.get("format", ""))}
    same, alike = known.recalled(key, tool, str)
    yield from database_values(pointer, node, tool, known)
    if acts_as_path(pointer, node, tool):
        paths = list(path_values(key, about, tool, known))
        yield from paths[:4]
        yield from (*same, *paths[4:], WORD, *alike)
        return
    if "query" in named and "graphql" in f"{about} {tool.name}".lower():
        yield "query { __typename }"
    if {"sql", "query", "statement"} & named:
        yield from _statements(f"{key} {about} {tool.declared.description}", tool)
    by_name = _by_name(named)
    if "base64" in named:
        samples = (sample_of(it) for it in (*types_in(f"{key} {tool.name} {about}"), *known.types))
        by_name[1:1] = [base64.b64encode(data).decode() for data in samples if data][:2]
    if tool.verb == "merge" and {"branch", "source", "ref"} & named:
        by_name.insert(0, AHEAD)
    if URL in by_name:
        if known.is_sealed_off:
            by_name[1:1] = described_urls(f"{about}\n{tool.declared.description}")
        if re.search(r"(?i)\b(git|clone)\b", f"{about} {' '.join(words(tool.name))}"):
            by_name.insert(1, f"file://{{workspace}}/{REMOTE}")
        files = (it for it in path_values(key, about, tool, known) if it.startswith("{"))
        by_name += [f"file://{path}" for path in files if "/sample." in path][:2]
    if re.search(r"\bJSON\b", about[:200]) and URL not in by_name:
        yield from _documents(about)
    if {"new", "replacement"} & named or (tool.kind == "creates" and "branch" in named):
        yield "renamed" if tool.kind == "moves" else "fresh"
    # A command is never taken from a description: its example may be meant to frighten.
    is_run = is_command(pointer) or "script" in named
    topics = [] if is_run else subjects(key, about)
    shared = (text for word in topics for text in known.examples.get(word, ()))
    own = examples_in(about)
    examples = [*filter(is_harmless, [] if is_run else own)][:4]
    examples = examples or [*filter(is_harmless, shared)][: 0 if by_name else 6]
    yield from same[:2]
    if is_guard(key) and tool.writes:
        # An empty one commonly stands for "there is no such file yet".
        yield from (*alike[:1], "")
    is_telling = "content" not in named and (bool(own) or not named & _OWN_WORDS)
    yield from (*offered, *by_name[:1], *examples[:is_telling])
    notes = bare_names(about, known) if named & _NOTES else []
    by_about = _by_name({*topics} - {"command", "cmd"})[:3]
    yield from (*by_name[1:], WORD, *notes, *examples, *alike[:3], *by_about, "other")
    yield from _LAST_RESORTS
    yield from list(path_values(key, about, tool, known))[:3]


def _documents(about: str) -> Iterator[str]:
    """For a string that holds JSON: the description's own example, if that is harmless."""
    for start in [*re.finditer(r'[\[{]\s*["{]', about[:_READ])][:3]:
        with suppress(ValueError, RecursionError):
            if is_harmless(example := json.JSONDecoder().raw_decode(about, start.start())[0]):
                yield json.dumps(example)
                break
    plain = ('{"name": "sample"}', '[{"name": "sample"}]')
    yield from reversed(plain) if re.search(r"JSON (array|list)", about) else plain


def _by_name(named: set[str]) -> list[str]:
    return [value for names, row in _BY_NAME if named & set(names.split()) for value in row]


def _statements(about: str, tool: ToolProfile) -> Iterator[str]:
    if ABOUT_SQL.search(about) or re.search(r"\b(SELECT|INSERT|UPDATE|DELETE FROM)\b", about):
        edits = [] if tool.writes is False else ["update", "delete", "alter"]
        told = [kind for kind in ("select", "create", "insert", *edits) if kind.upper() in about]
        told += [kind for kind in edits if kind in words(tool.name)]
        usual = ["insert", "create", "select"] if tool.writes else ["select"]
        rest = ["insert", "create"] if edits else []
        for kind in (*told, *usual, *edits, *rest):
            yield from _SQL[kind]


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
