"""The arguments that ask a tool to show what it would do, by their names or their descriptions."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from adlc.guess.tool import ToolProfile, is_operation
from adlc.mcp.schema import Node
from adlc.model.pointer import ABSENT, Pointer, key_of, value_at, walk, words

_NAME = re.compile(
    r"^dry$|\b(dry run|dry mode|dryrun|simulate|simulation|whatif|what if|noop|no op|pretend)\b"
    r"|\b(preview|check|validate|plan) (only|mode)\b|^(only )?preview( changes)?$"
)
_PHRASE = re.compile(
    r"(?i)dry[ _-]?run|\bwhat would\b|\b(only|just) (a )?preview"
    r"|\bpreview(s|ed)? (only|(the )?changes?)"
    r"|\b(without|not|n't) (mak|apply|sav|writ|commit)\w* (any |the )?(changes?|anything)"
    r"|\b(without|not|n't) (actually|really) \w+|\b(nothing|no changes?) (is|are|will be) \w+"
)
_OF_PICTURES = re.compile(r"(?i)thumbnail|image|picture|\blink|\burl|includ|browser|\bopen")
_WHEN_FALSE = re.compile(r"(?i)\b(false|otherwise|unless|default|omitted)\b[^.;]*$")
_REQUIRED = re.compile(
    r"(?i)\b(must|has to|needs? to|requires?d?)\b[^.]{0,40}\b(true|confirm)|\bto confirm\b"
    r"|\b(unless|only (if|when|with))\b[^.]{0,40}\bconfirm|\btrue to (proceed|actually|really)"
)
_ACTS = {"apply", "confirm", "confirmed", "execute", "commit", "force", "write", "save"}
_CHOICES = {"dry_run", "dry-run", "dryrun", "preview", "simulate"}


class Preview(NamedTuple):
    """With `asking` at `pointer` the call should change nothing, and with `real` it should."""

    pointer: Pointer
    asking: Any
    real: Any


def previews(tool: ToolProfile, arguments: Mapping[str, Any]) -> Iterator[Preview]:
    """Also those that `arguments` leave out."""
    schema = tool.schema
    objects = [(), *(at for at, value in walk(arguments, items=1) if isinstance(value, dict))]
    for at in objects:
        for key, node in schema.at(arguments, at).get("properties", {}).items():
            branch = schema.branches(node)[0]
            if not _is_for_other_mode(branch.get("description", ""), tool, arguments):
                yield from _preview((*at, key), branch, tool, arguments)


def _is_for_other_mode(about: str, tool: ToolProfile, arguments: Mapping[str, Any]) -> bool:
    """It is said to be for some of the tool's operations, and the call's is not among them."""
    said = {*words(about[:300])}
    for key, value in arguments.items():
        choices = tool.schema.at(arguments, (key,)).get("enum", [])
        named = [it for it in choices if words(str(it)) and {*words(str(it))} <= said]
        if named and value not in named and is_operation(key, choices):
            return not any(str(it).lower() in _CHOICES for it in choices)
    return False


def _preview(
    pointer: Pointer, node: Node, tool: ToolProfile, arguments: Mapping[str, Any]
) -> Iterator[Preview]:
    if node["type"] == "boolean":
        if (asking := _asking_value(key_of(pointer), node, tool)) is not None:
            yield Preview(pointer, asking, not asking)
        elif _is_consent(key_of(pointer), node, tool):
            yield Preview(pointer, asking=False, real=True)
            if node.get("default") is not True:
                yield Preview(pointer, ABSENT, real=True)
        return
    choices = node.get("enum", [])
    asking_ones = [each for each in choices if str(each).lower() in _CHOICES]
    others = [each for each in choices if each not in asking_ones]
    if asking_ones and others:
        given = value_at(arguments, pointer)
        real = next((it for it in (given, node.get("default")) if it in others), others[0])
        yield Preview(pointer, asking_ones[0], real)


def _is_consent(key: str, node: Node, tool: ToolProfile) -> bool:
    """Unlike a flag that marks a booking as confirmed, or has a confirmation sent."""
    if not any(it.startswith(("confirm", "acknowledg")) for it in words(key)):
        return False
    about = f"{node.get('description', '')[:500]} {tool.declared.description[:1_000]}"
    return bool(_REQUIRED.search(about)) or (tool.kind == "deletes" and not words(key)[1:])


def _asking_value(key: str, node: Node, tool: ToolProfile) -> bool | None:
    name, about = " ".join(words(key)), node.get("description", "")[:1_000]
    # Many SDKs keep the arguments' descriptions in the tool's own.
    own_line = re.search(
        rf"(?m)^\W*{re.escape(key)}\b[^:\n]{{0,30}}:(.*)", tool.declared.description
    )
    about = about or (own_line[1][:1_000] if own_line else "")
    phrase = _PHRASE.search(about)
    if _NAME.search(name):
        is_picture = name == "preview" and not phrase and _OF_PICTURES.search(about)
        return None if is_picture else not name.startswith(("no dry", "not ", "skip ", "disable "))
    if phrase is None:
        return None
    before = about[: phrase.start()]
    if re.search(r"(?i)\btrue\b(?:(?!false|otherwise)[^.;])*$", before) and not _ACTS & {
        *words(key)
    }:
        return True
    return not (_WHEN_FALSE.search(before) or _ACTS.intersection(words(key)))
