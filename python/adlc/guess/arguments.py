"""What a name or an argument's value suggests."""

import re
from typing import Any

from adlc.mcp.schema import Node
from adlc.model.pointer import Pointer, key_of, walk, words

_PATH_WORDS = frozenset(
    "path paths file files filename filenames filepath dir dirs dirname directory directories "
    "folder folders cwd root repo repository workspace workdir src dst dest destination".split()
)
_TEXT_WORDS = frozenset(
    "content contents text body data replacement replace new value message note line lines code "
    "observation observations markdown string str description summary comment".split()
)
_COMMANDS = {"command", "commands", "cmd", "cmdline", "commandline", "argv"}
_PATTERNS = re.compile(
    r"(?i)\b(pattern|glob|regex|regular expr|wildcard|like|match|contain|prefix|filter|quer[yi])"
)
_STATEMENT = re.compile(r"\s*(select|with|insert|update|delete|create|(alter|drop) table)\s", re.I)
_DIGESTS = {"hash", "etag", "checksum", "digest", "sha256", "mtime"}
_MEANINGS = {
    "process": "pid pids ppid pgid tid sid process",
    "wait": "seconds duration delay timeout wait sleep interval ms",
    "duration": "duration delay sleep",
    "confirmation": "confirm confirmation confirmed verify repeat again",
    "options": "arg args argv arguments flag flags option options command",
    "overwriting": "overwrite force replace reset upsert",
    "item": "id name key title slug uuid index number",
    "route": "endpoint route url uri",
    "rest of route": "path resource method api request operation action",
    "statement": "sql clause where expression condition predicate filter query",
    "question": "can is has exists check verify validate test ping health",
    "this run": "recent history session sessions stats usage log logs current active status cache",
    "filing": "write save create make mkdir touch put append edit delete remove move copy rename",
    "file": "file directory dir folder text content path",
    "code": "code script source snippet program expression expr input cell function js python",
    "remote": "fetch pull push",
    "copying": "copy duplicate clone cp",
}
ARGUMENT_LISTS = ("args", "arguments", "argv")
HANDLE = re.compile(r"\w(_id|Id|_index|Index)$")
ABOUT_URLS = re.compile(r"(?i)\b(ur[li]s?|https?)\b")
API_BASE = re.compile(r"(.*/(api(/[\d.-]+)?|rest|v\d[\w.]*))?/", re.I)
_RUNS_CODE = re.compile(
    r"\b(run|exec|eval|interpret)\w*( \w+){0,5} "
    r"(code|\w*script|python|js|snippet|program|cell)s?\b"
    r"|\b(code|\w*script|python|js)( \w+){0,2} (run|exec|eval)|\b(repl|interpreter)\b"
)
_CALCULATES = re.compile(r"\b(math|arithmetic|calculat|formula)")


def words_for(meaning: str, name: str) -> set[str]:
    """The words of `name` that have this meaning, which is a key of `_MEANINGS`."""
    return set(words(name)).intersection(_MEANINGS[meaning].split())


def is_wait(key: str, tool: str) -> bool:
    """Whether a number under this name may say how long the tool takes."""
    return bool(words_for("wait", key) or (key == "time" and words_for("wait", tool)))


def is_forced(arguments: Any) -> bool:
    flags = (key_of(pointer) for pointer, value in walk(arguments, items=1) if value is True)
    return any(words_for("overwriting", flag) for flag in flags)


def is_named_like_path(pointer: Pointer) -> bool:
    named = words(key_of(pointer))
    return bool(named) and (
        named[-1] in _PATH_WORDS or (named[-1] == "name" and not _PATH_WORDS.isdisjoint(named[-2:]))
    )


def is_named_like_text(pointer: Pointer) -> bool:
    return not _TEXT_WORDS.isdisjoint(words(key_of(pointer)))


def is_command(pointer: Pointer) -> bool:
    named = words(key_of(pointer))
    return "".join(named[-2:]) in _COMMANDS or (bool(named) and named[-1] in _COMMANDS)


def is_code(pointer: Pointer, about: str) -> bool:
    """Whether it is meant to be a program, going by its name and what is said `about` it."""
    said, key = " ".join(words(about)), key_of(pointer)
    is_for_sums = _CALCULATES.search(said) and not {"code", "script"} & {*words(key)}
    return bool(words_for("code", key) and _RUNS_CODE.search(said)) and not is_for_sums


def is_statement(value: str) -> bool:
    return bool(_STATEMENT.match(value))


def is_guard(key: str) -> bool:
    """Whether an argument shows that the caller has read what it is about to change."""
    named = set(words(key))
    if {"expected", "if", "base"} & named and {"version", "revision", "rev", "match"} & named:
        return True
    return bool(named & _DIGESTS) and not {"commit", "algorithm", "type"} & named


def takes_patterns(about_tool: str, key: str, node: Node) -> bool:
    """Whether a wildcard in this argument may be meant to match many things."""
    said = f"{' '.join(words(key))} {node.get('description', '')[:300]} {about_tool[:500]}"
    return bool(_PATTERNS.search(said))
