"""Arguments that guard against lost updates: a hash, an etag or an expected version."""

from collections.abc import Mapping
from typing import Any

from adlc.guess.arguments import is_guard
from adlc.guess.tool import ToolProfile
from adlc.model.placeholders import is_returned
from adlc.model.pointer import key_of, replaced, strings, walk


def opens_guard(key: str) -> bool:
    """Whether a value that a read handed back under this name may satisfy a guard."""
    return is_guard(key) or key in ("version", "revision")


def is_guarded(tool: ToolProfile) -> bool:
    names = (p[-1] for p, _ in walk(tool.declared.schema, items=8) if p[-2:-1] == ("properties",))
    return tool.writes is not False and any(is_guard(str(name)) for name in names)


def with_empty_guards(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """A hash read from one file fits no other, but an empty one may make a new file."""
    for pointer, value in list(strings(arguments, items=1)):
        if is_guard(key_of(pointer)) and is_returned(value):
            arguments = replaced(arguments, pointer, "")
    return arguments
