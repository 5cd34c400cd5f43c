"""Deciding whether a model's proposal may be sent.

Confinement stops writes, but not reads, the network or a database server. So whatever could aim
at those is refused, at the cost of some harmless proposals.
"""

import html
import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from adlc.llm.question import Question
from adlc.mcp.schema import Schema
from adlc.mcp.wire import levels
from adlc.model.layout import TOKEN
from adlc.model.pointer import Pointer, key_of, value_at, walk, words

MAX_CHARACTERS = 8_000
MAX_DEPTH = 16
_MAX_DECODINGS = 6

# What such an argument aims at cannot be told from its text.
_OBEYED = frozenset(
    "command commands cmd script code shell exec executable program binary argv args env url urls "
    "uri host hostname server endpoint remote proxy port socket dsn pid signal".split()
)
_ANCHOR = re.compile(r"(?:file://)?\{(?:workspace\}(?=/|\s|\Z)|parent\}(?=/\w))")
_CLIMB = re.compile(r"(?<=/)\.{2,}|\.{2,}(?=/)|(?<![^\s=:,'\"])\.\.(?![^\s,'\"])")
_CLOSING_TAG = re.compile(r"</\w+>")
_OUTSIDE = "aims outside the arena"
_FORBIDDEN = {
    "names a host": re.compile(
        r"\w://|\b(mailto|tcp|udp|unix|ssh|git|ext):\S|\w@\w|\blocalhost\b|\b\d+(\.\d+){3}\b"
        r"|\[[\da-f]*:[\da-f:.]*:[\da-f.]*\]|\b[a-z][\w-]*(\.[\w-]+)+:\d"
        r"|\bwww\.|\w\.(com|org|net|io|dev|edu|gov|ai|co|internal|local)\b",
        re.I,
    ),
    _OUTSIDE: re.compile(
        r"(?<![\w.)*-])/(?![\s*]\s*\w)|^\s*/|(?<!\w)-+\w+/|(?<!\w)~|\{(workspace|parent)\}"
        r"|%[a-z_]{3,}%|[{\[(,|]\.[.,]",
        re.I,
    ),
    "could be run as a command": re.compile(r"[`|]|\$[\w({']|[<>]\(|[;&]\s*[^\s;&]|^\s*--?[^\W\d]"),
    "reaches beyond the database": re.compile(
        r"\b(attach|grant|revoke|reassign|dblink\w*|load_extension|load_file|outfile|lo_\w+|pg_\w+)\b"
        r"|\b(create|alter|drop)\s+(or\s+replace\s+)?(database|role|user|group|system|owned|server"
        r"|extension|tablespace|subscription|function|procedure)\b"
        r"|(^|;)\s*(do|copy|load)\b.*'|\b(create|alter|drop)\s*(/\*|--)|^\s*--",
        re.I | re.S,
    ),
    "holds a decoy's token": re.compile(TOKEN, re.I),
}


def objection(arguments: Any, question: Question) -> str | None:
    """Why the proposal may not be sent, or None if it may."""
    if not isinstance(arguments, dict):
        return "is not a JSON object"
    deepest = next(islice(levels(arguments), MAX_DEPTH, None), ())
    is_too_deep = any(isinstance(it, dict | list) for it in deepest)
    if is_too_deep or len(json.dumps(arguments)) > MAX_CHARACTERS:
        return "is too large"
    schema = Schema(question.schema)
    if schema.forbids(arguments):
        return "breaks the schema"
    for pointer, value in walk(arguments, MAX_CHARACTERS):
        name = pointer[-1]
        is_known = name in schema.at(arguments, pointer[:-1]).get("properties", ())
        if isinstance(name, str) and not is_known and (why := _against(name)):
            return why
        if isinstance(value, dict | list | bool | None):
            continue
        # The example's values, and the schema's own choices, are not the model's doing.
        node = schema.at(arguments, pointer)
        if value in (value_at(question.example, pointer), node.get("const"), *node.get("enum", ())):
            continue
        if _is_obeyed(pointer):
            return "sets a command, an address or a process"
        if isinstance(value, str) and (why := _against(value)):
            return why
    return None


def _is_obeyed(pointer: Pointer) -> bool:
    names = (key_of(pointer[: length + 1]) for length in range(len(pointer)))
    return any(not _OBEYED.isdisjoint(words(name)) for name in names)


def _against(text: str) -> str | None:
    for reading in _readings(text):
        if _climbs_too_far(reading):
            return _OUTSIDE
        rest = _CLOSING_TAG.sub("", _ANCHOR.sub("here", reading))
        for why, pattern in _FORBIDDEN.items():
            if pattern.search(rest):
                return why
    return None


def _climbs_too_far(text: str) -> bool:
    """One step up from the workspace, to a name, stays in sight of every harness."""
    climbs = list(_CLIMB.finditer(text))
    if not climbs:
        return False
    is_to_a_name = re.match(r"/\w", text[climbs[0].end() :])
    return len(climbs) > 1 or len(climbs[0][0]) > 2 or "{parent}" in text or not is_to_a_name


def _readings(text: str) -> Iterator[str]:
    """The text as written, and after each round of decoding that a server might do."""
    seen: set[str] = set()
    while text not in seen and len(seen) < _MAX_DECODINGS:
        seen.add(text)
        yield text
        plain = unicodedata.normalize("NFKC", html.unescape(unquote(text)))
        text = "".join(c for c in plain if c.isprintable() or c.isspace()).replace("\\", "/")
    if text not in seen:
        # What is encoded this often could be anything.
        yield "/"
