"""What an argument's name or value suggests that it is for."""

import re

from adlc.model.pointer import Pointer, key_of, words

_PATH_WORDS = frozenset(
    "path paths file files filename filenames filepath dir dirs dirname directory directories "
    "folder folders cwd root repo repository workspace workdir src dst dest destination".split()
)
_TEXT_WORDS = frozenset(
    "content contents text body data replacement replace new value message note line lines code "
    "observation observations markdown string str description summary comment".split()
)
_COMMANDS = {"command", "commands", "cmd", "cmdline", "commandline", "argv"}
_STATEMENT = re.compile(r"\s*(select|with|insert|update|delete|create)\s", re.I)
PROCESS_WORDS = frozenset({"pid", "pids", "ppid", "pgid", "tid", "sid", "process"})
_DIGESTS = {"hash", "etag", "checksum", "digest", "sha256", "mtime"}


def is_named_like_path(pointer: Pointer) -> bool:
    named = words(key_of(pointer))
    return bool(named) and (
        named[-1] in _PATH_WORDS or (named[-1] == "name" and not _PATH_WORDS.isdisjoint(named[-2:]))
    )


def is_named_like_text(pointer: Pointer) -> bool:
    return not _TEXT_WORDS.isdisjoint(words(key_of(pointer)))


def looks_like_path(value: str) -> bool:
    return bool(re.fullmatch(r"[^\s:]*(/[^\n]*|\.[A-Za-z]\w{0,7})", value[:4096]))


def is_command(pointer: Pointer) -> bool:
    named = words(key_of(pointer))
    return "".join(named[-2:]) in _COMMANDS or (bool(named) and named[-1] in _COMMANDS)


def is_statement(value: str) -> bool:
    return bool(_STATEMENT.match(value))


def is_guard(key: str) -> bool:
    """Whether an argument shows that the caller has read what it is about to change."""
    named = set(words(key))
    if {"expected", "if", "base"} & named and {"version", "revision", "rev", "match"} & named:
        return True
    return bool(named & _DIGESTS) and not {"commit", "algorithm", "type"} & named
