"""The environment that the host gave, without what Python and adlc added as they started."""

import os
import sys
from pathlib import Path

_AT_START = Path("/proc/self/environ")
_COERCED_LOCALES = (b"C.UTF-8", b"C.utf8", b"UTF-8")


def hosts_environment() -> dict[bytes, bytes]:
    env = _at_start() if _AT_START.exists() else without_coercion(dict(os.environb))
    if (was := sys._xoptions.get("adlc_restarted")) is True:
        del env[b"PYTHONUTF8"]
    elif was is not None:
        env[b"PYTHONUTF8"] = os.fsencode(was)
    return env


def _at_start() -> dict[bytes, bytes]:
    entries = (it.partition(b"=") for it in _AT_START.read_bytes().split(b"\0"))
    env: dict[bytes, bytes] = {}
    for name, equals, value in entries:
        if name and equals:
            env.setdefault(name, value)
    return env


def without_coercion(env: dict[bytes, bytes]) -> dict[bytes, bytes]:
    """In the C locale Python sets LC_CTYPE, and turns its UTF-8 mode on unasked."""
    is_unasked = sys.flags.utf8_mode and not env.get(b"PYTHONUTF8") and "utf8" not in sys._xoptions
    if is_unasked and not env.get(b"LC_ALL") and env.get(b"LC_CTYPE") in _COERCED_LOCALES:
        del env[b"LC_CTYPE"]
    return env
