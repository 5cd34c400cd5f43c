"""Recorded calls as seeds for `adlc test`. One that might aim at anything real is left out."""

import json
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from adlc.guard.checkout import holds
from adlc.guard.store import Store
from adlc.history.known import KnownCredentials
from adlc.history.redacting import CUT, Redaction
from adlc.model.errors import InputError
from adlc.model.history import Call
from adlc.model.placeholders import has_placeholder
from adlc.model.pointer import key_of, walk, with_strings, words
from adlc.model.secret import REDACTED

_WORKSPACE, _NOWHERE = "{workspace}", "example.invalid"
# Claude Code keeps a tool's own name. Other hosts may change it, or cut it short.
_OF_CLAUDE = re.compile(r"mcp__((?:(?!__).)+)__((?!_)(?:(?!__).)+)")
_WEB_HOST = re.compile(r"""(?i)(?<=\bhttp://)[^\s/?#"'<>)]++|(?<=\bhttps://)[^\s/?#"'<>)]++""")
_MAIL_HOST = re.compile(r"(?<=\w@)(?:[\w-]++\.)++[A-Za-z]{2,}+")
_HARMLESS = re.compile(rf"(?i:https?://){_NOWHERE}|@{_NOWHERE}|(file://)?\{{workspace\}}|</\w+>")
_A_PATH = re.compile(
    r"(?<![\w.*}\])-])/|(?<!\S)-\w/|(?<![\w.])\.\.(?![\w.])|(?<!\w)~|\$\{?(HOME|PWD|XDG_)|%\w+%[\\/]"
    r"|\b[A-Za-z]:\\|\\\\\w"
)
_A_HOST = re.compile(
    r"(?i)://|\blocalhost\b|\b\d{1,3}(\.\d{1,3}){3}\b|\[[\da-f:]*::|::1\b|[a-z]:\d{2,5}\b|\w@[\w.-]++:"
    r"|\w\.(com|org|net|io|dev|ai|app|co|cloud|edu|gov|info|me|internal|local|lan|corp|uk|de|fr|cn)"
    r"(?![\w-]|\.\w)"
)
_NAMES_A_HOST = {"host", "hosts", "hostname", "domain", "server", "address", "ip", "port", "dsn"}
_NAMES_AN_ADDRESS = {"url", "urls", "uri", "endpoint"}


@dataclass(slots=True)
class Seeds:
    """Those of one server."""

    specs: list[dict[str, Any]] = field(default_factory=list)
    # How many calls were left out for each reason.
    left_out: Counter[str] = field(default_factory=Counter)


def read_seeds(store: Store, *, id: int | None = None) -> dict[str, Seeds]:
    """By the name of the server, oldest first."""
    known, ended = KnownCredentials(store), []
    known.learn_from_checkout()
    for interval in store.intervals():
        known.learn_from(interval)
        if interval.ends_call and id in (None, interval.id):
            ended.append(interval.calls[0])
    redaction, proxied = known.redaction(), {it.within for it in ended}
    servers: dict[str, Seeds] = defaultdict(Seeds)
    seen = set()
    for call in reversed(ended):
        if call.key in proxied or not (names := _names(call)):
            continue
        server, tool = map(redaction.path, names)
        try:
            spec = {"server": server, "tool": tool}
            spec["arguments"] = _arguments(call, store.root, redaction)
        except InputError as why:
            servers[server].left_out[str(why)] += 1
            continue
        if (key := json.dumps(spec, sort_keys=True)) not in seen:
            seen.add(key)
            servers[server].specs.append(spec)
    return dict(servers)


def _names(call: Call) -> tuple[str, str] | None:
    if call.server is not None:
        return call.server, call.tool
    found = _OF_CLAUDE.fullmatch(call.tool) if call.agent.startswith("claude:") else None
    return (found[1], found[2]) if found else None


def _arguments(call: Call, root: str, redaction: Redaction) -> Any:
    """Raises with the reason, if they cannot be those of a seed."""
    given = {} if call.arguments is None else call.arguments
    if call.is_error:
        raise InputError("failed")
    if call.breaches:
        raise InputError("broke the guard")
    if call.doubts:
        # Such as one that was cancelled, or had no reply.
        raise InputError("could not be judged")
    if not isinstance(given, dict) or CUT in given or has_placeholder(json.dumps(given)):
        raise InputError("had arguments that a seed cannot hold")
    if redaction.arguments(given) != given or REDACTED in json.dumps(given):
        raise InputError("may hold a credential")
    moved = with_strings(given, lambda text: _moved(text, root), keys=True)
    for pointer, value in walk(moved, len(json.dumps(given))):
        name = words(key_of(pointer))[-1:]
        is_set = not isinstance(value, dict | list | bool) and value not in (None, "")
        is_address = not _NAMES_AN_ADDRESS.isdisjoint(name) and not _HARMLESS.match(str(value))
        if is_set and (is_address or not _NAMES_A_HOST.isdisjoint(name)):
            raise InputError("may name a real host")
        for text in (it for it in (pointer[-1], value) if isinstance(it, str)):
            rest = unquote(_HARMLESS.sub("x", text))
            if _A_HOST.search(rest):
                raise InputError("may name a real host")
            if _A_PATH.search(rest):
                raise InputError("may name a path outside the checkout")
    return moved


def _moved(text: str, root: str) -> str:
    """Into the workspace, and to a host that cannot exist."""
    is_path = text.startswith("/") and text.isprintable() and len(text) < 4_096
    # The checkout may have been spelt through a link.
    if is_path and not holds(root, text) and holds(root, real := os.path.realpath(text)):
        text = real
    own = rf"""(?<![\w.-])(?:{re.escape(root)}|{re.escape(quote(os.fsencode(root)))})"""
    text = re.sub(rf"""{own}(?=[/"'\n]|\Z)""", _WORKSPACE, text)
    return _MAIL_HOST.sub(_NOWHERE, _WEB_HOST.sub(_NOWHERE, text))
