"""What a tool tells a model about itself, and how that changed between two versions."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

Descriptions = Mapping[str, str]
"""By the place in the input schema, such as `edits[].oldText`. The tool's own is under `OWN`."""

OWN = ""
_MAX_PIECES = 1_000
"""Matching takes time in the square of their number."""


def descriptions_of(own: str, schema: Any, hidden: Callable[[str], str]) -> Descriptions:
    """Those at any depth, also in parts of the schema that nothing refers to."""
    found, stack = {OWN: hidden(own)}, [("", schema)]
    while stack:
        place, node = stack.pop()
        if isinstance(node, dict) and isinstance(text := node.get("description"), str):
            key = hidden(place) or "(the schema)"
            # Odd names can make two places read alike.
            found[key] = f"{found[key]}\n{hidden(text)}" if key in found else hidden(text)
        stack += reversed([*_parts(place, node)])
    return found


def _parts(place: str, node: Any) -> Iterator[tuple[str, Any]]:
    start = f"{place}." if place else ""
    if isinstance(node, list):
        yield from ((f"{place}[{number}]", it) for number, it in enumerate(node))
    for key, value in node.items() if isinstance(node, dict) else ():
        if key == "properties" and isinstance(value, dict):
            yield from ((start + name, it) for name, it in value.items())
        else:
            yield f"{place}[]" if key == "items" else start + key, value


def diff_of(old: str, new: str) -> tuple[str, ...]:
    """Sentences and lines, after `-`, `+` or a space. Those beside a change are kept."""
    before, after = _pieces(old), _pieces(new)
    if before == after:
        # Only the space between them differs.
        before, after = [old] if old else [], [new] if new else []
    if max(len(before), len(after)) > _MAX_PIECES:
        return (*(f"-{it}" for it in before), *(f"+{it}" for it in after))
    lines: list[str] = []
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(1):
        lines += [" ..."] if lines else []
        for tag, start, end, new_start, new_end in group:
            lines += ((" " if tag == "equal" else "-") + it for it in before[start:end])
            lines += (f"+{it}" for it in after[new_start:new_end] if tag != "equal")
    return tuple(lines)


def _pieces(text: str) -> list[str]:
    """Without empty lines, which could push the rest out of sight."""
    return [it for it in re.split(r"\n|(?<=[.!?]) (?=\S)", text) if it.strip(" ")]
