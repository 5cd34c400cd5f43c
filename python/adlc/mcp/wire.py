"""JSON-RPC messages as bytes: anything can be sent, and what is read is bounded."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from adlc.mcp.transport import Message, Oversized

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 256

# Well under the least that common parsers take, which is 64.
_SAFE_DEPTH = 32
_SURROGATE = re.compile("[\ud800-\udfff]")
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:\[\s*+)?\{")
_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _integer(digits: str) -> int | float:
    # int() takes quadratic time, and refuses past a number of digits that may be set to 640.
    return int(digits) if len(digits) <= 640 else float(digits)


_loads = json.JSONDecoder(strict=False, parse_int=_integer).decode


def encode(value: object) -> bytes:
    """One line of ASCII. NaN, infinities, lone surrogates, any depth and any integer survive."""
    try:
        return _dumps(value).encode()
    except (RecursionError, ValueError):
        return "".join(_pieces(value)).encode()


def _pieces(root: object) -> Iterator[str]:
    """What `json` would write if it had no limit on nesting or on digits."""
    from decimal import Decimal

    stack: list[tuple[str, object]] = [("", root)]
    nothing = object()
    while stack:
        before, value = stack.pop()
        yield before
        if isinstance(value, dict):
            yield "{"
            inside = [(f"{_dumps(str(key))}:", item) for key, item in value.items()]
            stack.append(("}", nothing))
        elif isinstance(value, list | tuple):
            yield "["
            inside = [("", item) for item in value]
            stack.append(("]", nothing))
        else:
            if value is not nothing:
                yield str(Decimal(value)) if type(value) is int else _dumps(value)
            continue
        stack += reversed([("," * (n > 0) + key, item) for n, (key, item) in enumerate(inside)])


def decode(data: bytes) -> list[Message]:
    """The JSON-RPC messages in `data`: one, a batch, or none when it is anything else."""
    check_size(len(data))
    if not _OPENING.match(data):
        return []
    try:
        value = _loads(data.decode(errors="replace").removeprefix("\ufeff"))
    except ValueError:
        return []
    except RecursionError:
        raise _too_deep() from None
    if data.count(b"[") + data.count(b"{") > MAX_DEPTH < sum(1 for _ in levels(value)):
        raise _too_deep()
    return [item for item in (value if isinstance(value, list) else [value]) if _is_message(item)]


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Oversized(f"the server sent a message of more than {MAX_BYTES // 2**20} MiB")


def _too_deep() -> Oversized:
    return Oversized(f"the server sent a message nested more than {MAX_DEPTH} deep")


def _is_message(value: object) -> bool:
    """Whether this is JSON-RPC rather than, say, a line of a JSON log."""
    if not isinstance(value, dict):
        return False
    if "result" in value or "error" in value:
        return "jsonrpc" in value or "id" in value
    return "jsonrpc" in value and isinstance(value.get("method"), str)


def levels(value: object) -> Iterator[list[Any]]:
    """A value, then its keys and members, then theirs, and so on down, without recursion."""
    level = [value]
    while level:
        yield level
        below: list[object] = []
        for item in level:
            if isinstance(item, dict):
                below += item
                below += item.values()
            elif isinstance(item, list | tuple):
                below += item
        level = below


def is_ordinary(value: object) -> bool:
    """Whether every JSON parser can be trusted to take this value."""
    for depth, level in enumerate(levels(value)):
        if depth > _SAFE_DEPTH:
            return False
        for item in level:
            if isinstance(item, str):
                if "\0" in item or (not item.isascii() and _SURROGATE.search(item)):
                    return False
            elif isinstance(item, int | float) and (abs(item) > 2**53 or math.isnan(item)):
                return False
    return True


def member(value: object, *path: str) -> Any:
    """What lies at `path` in nested objects, or None: a server may send any shape."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
