"""The kinds of value that settings take, read alike from an option and from a file."""

import math
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from adlc.mcp import revisions
from adlc.model.errors import InputError
from adlc.model.fields import spelled
from adlc.model.ignore import PathRules
from adlc.model.strategy_names import OPTIONAL, UNREGISTERED
from adlc.model.variables import REFERENCE

MAX_SECONDS = 86_400
MAX_JOBS = 256

_QUANTITY = re.compile(
    r"\s*(\d[\d_]{0,30}(?:\.\d{0,30})?|\.\d{1,30})(e-?\d)?\s*([a-z]*)\s*", re.I | re.A
)
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3_600}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("ib", 1024), ("b", 1000))
}


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise _expected("some text", value)
    return value


def texts(value: object) -> tuple[str, ...]:
    return tuple(text(item) for item in (value if isinstance(value, list | tuple) else [value]))


def strategy_names(value: object) -> tuple[str, ...]:
    from adlc.strategies.strategy import strategies

    known = [*strategies(), *UNREGISTERED]
    names = (name.strip() for each in texts(value) for name in each.split(","))
    return tuple(spelled(name, known, "strategy") for name in names)


def optional_strategy_names(value: object) -> tuple[str, ...]:
    names = strategy_names(value)
    for name in names:
        if name not in OPTIONAL:
            raise InputError(f"{name} runs by default; only {' and '.join(OPTIONAL)} must be added")
    return names


def globs(value: object) -> tuple[str, ...]:
    PathRules(rules := texts(value))
    return rules


def words(value: object) -> tuple[str, ...]:
    """A command: a list of words, or one line that is split as a shell would split it."""
    if isinstance(value, str):
        try:
            value = shlex.split(value)
        except ValueError as error:
            raise InputError(str(error).lower()) from None
    if not isinstance(value, list | tuple) or not value:
        raise _expected('a list of words such as ["node", "server.js", "{workspace}"]', value)
    return (text(value[0]), *(_scalar(word) for word in value[1:]))


def flag(value: object) -> bool:
    spelt = str(value).strip().lower()
    if spelt not in ("true", "false"):
        raise _expected("true or false", value)
    return spelt == "true"


def path(value: object) -> Path:
    written = text(value)
    if re.match(r"[A-Za-z][\w+.-]+://", written):
        raise _expected("a path on this machine", value)
    if written.startswith("--"):
        raise _expected("a path", value)
    return Path(os.path.expanduser(written))


def paths(value: object) -> tuple[Path, ...]:
    return tuple(path(item) for item in texts(value))


def url(value: object) -> str:
    written = text(value).strip()
    try:
        parts = urlsplit(written)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname)
    except ValueError:
        is_valid = False
    if not is_valid and not REFERENCE.match(written):
        raise InputError("expected a URL that starts with http:// or https://")
    return written


def hosts(value: object) -> tuple[str, ...]:
    """Items like `HOST` or `HOST:PORT`, in lower case. An IPv6 address stands in brackets."""
    given = tuple(item.strip().lower() for item in texts(value))
    for item in given:
        match = re.fullmatch(r"(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?", item, re.A)
        if not match or not 0 < int(match[1] or 1) < 2**16:
            # The item is not repeated, as a URL may hold a password.
            raise InputError("expected HOST or HOST:PORT, such as localhost:5432")
    return given


def network(value: object) -> str:
    if (spelt := str(value).strip().lower()) not in ("sealed", "open"):
        raise _expected("sealed or open", value)
    return spelt


def protocol(value: object) -> str:
    if (spelt := str(value).strip()) not in revisions.KNOWN:
        raise _expected(f"one of {', '.join(revisions.KNOWN)}", value)
    return spelt


def pause(value: object) -> float:
    seconds = _quantity(value, _SECONDS, "seconds, or a duration such as 250ms")
    if seconds > MAX_SECONDS:
        raise _expected(f"at most {MAX_SECONDS:,} seconds", value)
    return float(seconds)


def time_limit(value: object) -> float:
    if not (seconds := pause(value)):
        raise _expected("a duration above zero", value)
    return seconds


def size(value: object) -> int:
    return int(_quantity(value, _BYTES, "bytes, or a size such as 64MiB"))


def count(value: object) -> int:
    number = _quantity(value, {"": 1}, "a whole number")
    if number != int(number):
        raise _expected("a whole number", value)
    return int(number)


def percent(value: object) -> float:
    number = _quantity(value.rstrip("% ") if isinstance(value, str) else value, {"": 1}, "0 to 100")
    if number > 100 or 0 < number < 1:
        raise _expected("a percentage from 1 to 100, or 0", value)
    return number


def jobs(value: object) -> int:
    """0 is one for each processor, where that is safe."""
    if str(value).lower() == "auto":
        return 0
    if not 1 <= (number := count(value)) <= MAX_JOBS:
        raise _expected(f"1 to {MAX_JOBS}, or auto", value)
    return number


def shard(value: object) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise _expected("K/N with K from 1 to N, such as 2/4", value)
    return int(match[1]), int(match[2])


def variables(value: object) -> dict[str, str]:
    """A table, or items like `NAME=VALUE`. A bare `NAME` stands for `NAME=${NAME}`."""
    if not isinstance(value, dict):
        items = (item.partition("=") for item in texts(value))
        value = {name: given if sign else f"${{{name}}}" for name, sign, given in items}
    return _named(value, r"[A-Za-z_][\w.-]*", "NAME=VALUE")


def headers(value: object) -> dict[str, str]:
    """A table, or items like `Name: value`."""
    if not isinstance(value, dict):
        items = [re.split(r"\s*[:=]\s*", item.strip(), maxsplit=1) for item in texts(value)]
        value = {item[0] if item[1:] else "": item[-1] for item in items}
    return _named(value, r"[\w!#$%&'*+.^`|~-]+", "'Name: value'")


def _named(table: Mapping[str, object], pattern: str, form: str) -> dict[str, str]:
    if not all(re.fullmatch(pattern, name, re.A) for name in table):
        # The item is not repeated, as it may hold a secret.
        raise InputError(f"expected {form}")
    return {name: _scalar(value) for name, value in table.items()}


def _scalar(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | int | float) or "\0" in str(value):
        raise _expected("text or a number", value)
    return str(value)


def _quantity(value: object, units: Mapping[str, float], what: str) -> float:
    if isinstance(value, str) and (match := _QUANTITY.fullmatch(value)):
        if (unit := match[3].lower()) in units:
            return float(match[1].replace("_", "") + (match[2] or "")) * units[unit]
    elif isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf:
        return value
    raise _expected(what, value)


def _expected(what: str, value: object) -> InputError:
    return InputError(f"expected {what}, not {repr(value)[:100]}")
