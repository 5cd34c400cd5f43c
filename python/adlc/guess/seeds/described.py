"""Paths that only a description tells of, in objects that the schema leaves open."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.paths import path_values
from adlc.model.pointer import Pointer, walk

_READ = 10_000
_MAX_FIELDS = 4
_PATH_FIELD = re.compile(
    r"""(?:^[\s*-]*|[{,]\s*)["'`]?((?:\w{1,30}_)?(?:path|file|filename|dir)|\w{1,30}Path)["'`]?:""",
    re.M,
)
_TAG = re.compile(r"""["'`](type|kind|op|action)["'`](?:\s*:\s*["'`](\w+))?""")
_HEADING = re.compile(r"""^[\s*-]*["'`](\w+)["'`]""", re.M)


def described_paths(
    builder: Builder, arguments: Mapping[str, Any]
) -> Iterator[tuple[Pointer, dict[str, str], str]]:
    """Where an open object is, what to put there, and which key of that is the path."""
    tool = builder.tool
    for pointer, value in walk(arguments, items=1):
        node = tool.schema.at(arguments, pointer)
        is_open = not node.get("properties") and node.get("additionalProperties") is not False
        if not (isinstance(value, dict) and is_open):
            continue
        own = tool.schema.at(arguments, pointer[:1]).get("description", "")
        text = f"{own}\n{tool.declared.description}"[:_READ]
        listed = tool.schema.at(arguments, ()).get("properties", {})
        fields = [match for match in _PATH_FIELD.finditer(text) if match[1] not in listed]
        for match in fields[:_MAX_FIELDS]:
            paths = path_values(match[1], "", tool, builder.known)
            there = (p for p in paths if p.removeprefix("{workspace}/") in builder.known.files)
            if path := next(there, None):
                yield pointer, {**_variant(text[: match.start(1)]), match[1]: path}, match[1]


def _variant(before: str) -> dict[str, str]:
    """The tag that a field comes under: the last `"type": "image"`, or else the last heading."""
    tags = _TAG.findall(before)
    names = [tags[-1][1]] if tags and tags[-1][1] else _HEADING.findall(before)
    return {tags[-1][0]: names[-1]} if tags and names else {}
