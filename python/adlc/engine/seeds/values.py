"""Values to try for one argument, the likeliest first. All are harmless wherever they end up."""

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from adlc.engine.seeds.guards import is_guard
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.paths import bare_names, path_values
from adlc.engine.seeds.urls import described_urls
from adlc.mcp.reading import quoted
from adlc.mcp.schema import Node
from adlc.model.pointer import Pointer, key_of, words
from adlc.strategies.neighbours import WORD
from adlc.strategies.odd_values import PROCESS_WORDS
from adlc.strategies.routes import is_named_like_path
from adlc.strategies.tool import ToolProfile

URL = "https://example.invalid/"

_NO_SUCH_PROCESS = 2**30
_MAX_LENGTH = 100_000
_READ = 4_000
_DAY = "2024-01-15"

# By the words of an argument's name or its format. An earlier row wins.
_BY_NAME: tuple[tuple[str, tuple[str, ...]], ...] = (
    ("base64", (base64.b64encode(b"sample\n").decode(),)),
    ("command cmd", ("echo sample", "ls", "pwd")),
    ("url uri link href endpoint", (URL, "file://{workspace}/sample.txt")),
    ("host hostname domain ipv4 ipv6 ip address", ("example.invalid",)),
    ("email", ("sample@example.invalid",)),
    ("uuid guid", ("00000000-0000-4000-8000-000000000000",)),
    ("timestamp datetime time", (f"{_DAY}T10:30:00Z", "10:30:00")),
    ("date day due since until", (_DAY, "2099-01-15T10:30:00Z")),
    ("color colour colors", ("#336699", "336699", "red")),
    ("encoding charset", ("utf-8",)),
    ("language lang", ("en", "python")),
    ("glob include includes", ("*.txt", "*")),
    ("pattern regex", ("sample", "line", "*.txt", ".*")),
    ("old oldtext search find needle original before", ("second line", "bolt", WORD)),
    ("query keyword term", (WORD, "bolt", "line")),
    ("revision rev ref commit sha hash", ("HEAD", "main", "HEAD~1")),
    ("branch", ("feature", "main", WORD)),
    ("table", ("items", WORD)),
    ("column columns field fields header", ("name", "quantity", "A")),
    ("range area", ("A1:C4", "E1:E4", "B2:C4", "E2:E4", "A1")),
    ("cell at anchor", ("A1", "G2", "B2")),
    ("formula expression", ("=1+1", "1+1")),
    ("json", ('{"name": "sample"}',)),
    ("mode permissions", ("644",)),
    ("version", ("1.0.0",)),
)
_LAST_RESORTS = ("second line", "bolt", "HEAD", "A1:C4", "1", "Sample", "SAMPLE", "abc123", _DAY)
_NOTES = {"note", "document", "doc", "page", "slug", "article"}
_SQL = {
    "select": ("SELECT * FROM items", "SELECT 1"),
    "create": ("CREATE TABLE sample (id INTEGER PRIMARY KEY, name TEXT)",),
    "insert": tuple(f"INSERT INTO {t} (id, name) VALUES (100, 'sample')" for t in ("items", WORD)),
}


def is_harmless(value: Any) -> bool:
    """Whether a value that a server suggested names nothing beyond the arena."""
    beyond = r"^\s*([/~\\]|[A-Za-z]:[\\/])|\.\.|://|\$[{(A-Z]{2}|\s[/~]\w|^\d+(\.\d+){3}|^localhost"
    if isinstance(value, dict | list):
        return all(map(is_harmless, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or not re.search(beyond, value)


def acts_as_path(pointer: Pointer, node: Node, tool: ToolProfile) -> bool:
    """A first guess, by name and description."""
    about = words(node.get("description", ""))[:6]
    named = set(words(key_of(pointer)))
    is_end = named & {"source", "target", "from", "to", "input", "output"} and len(named) == 1
    return (
        is_named_like_path(pointer)
        or node.get("format") in ("path", "file-path", "directory-path")
        or (not named & {"pattern", "patterns", "glob"} and "path" in about[:4])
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
    if node["type"] in ("integer", "number"):
        same, alike = known.recalled(key, tool.nouns, int)
        is_id = words(key)[-1:] in (["id"], ["ids"])
        return _distinct([*(same + alike if is_id else ()), *_numbers(key, node, offered)])
    if node["type"] == "null":
        return [None]
    texts = _distinct(_texts(pointer, node, offered, tool, known))
    fitting = [text for text in texts if _fits(text, node)]
    length = min(node.get("minLength", 1), _MAX_LENGTH)
    return fitting or [(WORD * length)[:length], *texts]


def _numbers(key: str, node: Node, offered: list[Any]) -> list[Any]:
    if PROCESS_WORDS & set(words(key)):
        return [_NO_SUCH_PROCESS]
    low = max(node.get("minimum", -math.inf), node.get("exclusiveMinimum", -math.inf) + 1)
    high = min(node.get("maximum", math.inf), node.get("exclusiveMaximum", math.inf) - 1)
    usual: tuple[int, ...] = (0,) if "port" in words(key) else (1, 2, 0, 10)
    if {"width", "height", "size", "limit", "max", "length"} & set(words(key)):
        usual = (10, 1)
    within = [n for n in (*offered, *usual) if isinstance(n, int | float) and low <= n <= high]
    return within or [low if low <= high and math.isfinite(low) else high + 0.5 * (low > high)]


def _texts(
    pointer: Pointer, node: Node, offered: list[Any], tool: ToolProfile, known: Knowledge
) -> Iterator[Any]:
    key, about = key_of(pointer), node.get("description", "")
    named = {*words(key), *words(node.get("format", ""))}
    same, alike = known.recalled(key, tool.nouns, str)
    if acts_as_path(pointer, node, tool):
        paths = list(path_values(key, about, tool, known))
        yield from paths[:4]
        yield from (*same, *paths[4:], WORD, *alike)
        return
    if "query" in named and "graphql" in f"{about} {tool.name}".lower():
        yield "query { __typename }"
    if {"sql", "query", "statement"} & named:
        yield from _statements(f"{key} {about} {tool.declared.description}", tool)
    by_name = [value for names, row in _BY_NAME if named & set(names.split()) for value in row]
    if URL in by_name and known.is_sealed_off:
        by_name[1:1] = described_urls(f"{about}\n{tool.declared.description}")
    if re.search(r"\bJSON\b", about[:200]) and URL not in by_name:
        yield from _documents(about)
    if {"new", "replacement"} & named or (tool.kind == "creates" and "branch" in named):
        yield "renamed" if tool.kind == "moves" else "fresh"
    # A command is never taken from a description: its example may be meant to frighten.
    examples = [] if {"command", "cmd", "script"} & named else quoted(about)
    examples = [text for text in examples if is_harmless(text)][:4]
    yield from same[:2]
    if is_guard(key) and tool.writes:
        # An empty one commonly stands for "there is no such file yet".
        yield from (*alike[:1], "")
    yield from (*offered, *by_name[:1], *(examples[:1] if "content" not in named else ()))
    # An example shows the form of a value, but names things that are not there.
    forms = [_form(text) for text in examples]
    for text in (value for _, row in _BY_NAME for value in row if "a9" in _form(value)):
        yield from [text] if any(form.endswith(_form(text)) for form in forms) else ()
    notes = bare_names(about, known) if named & _NOTES else []
    yield from (*by_name[1:], WORD, *notes, *examples, *alike[:3], "other", *_LAST_RESORTS)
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


def _form(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[A-Za-z]+", "a", text))


def _statements(about: str, tool: ToolProfile) -> Iterator[str]:
    if re.search(r"(?i:sql|database|postgres)|\b(SELECT|INSERT)\b", about):
        told = [kind for kind in _SQL if kind.upper() in about]
        usual = ["insert", "create", "select"] if tool.writes else ["select"]
        yield from (statement for kind in (*told, *usual) for statement in _SQL[kind])


def _fits(text: Any, node: Node) -> bool:
    if not isinstance(text, str) or "{returned:" in text:
        return True
    if not node.get("minLength", 0) <= len(text) <= node.get("maxLength", _MAX_LENGTH):
        return False
    with suppress(re.error, RecursionError, OverflowError):
        # Only short texts, since a pattern can take exponential time.
        return len(text) > 24 or bool(re.search(node.get("pattern", ""), text))
    return True


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
