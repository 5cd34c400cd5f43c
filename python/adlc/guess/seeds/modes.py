"""A tool's modes: the other values of its enums and flags, and the other branches of its schema."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from adlc.arena.samples import has_sample
from adlc.guess.arguments import is_named_like_path, is_named_like_text
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.paths import FILE_TYPES
from adlc.guess.tool import is_operation, kind_of
from adlc.mcp.schema import Node
from adlc.model.names import WORD
from adlc.model.pointer import ABSENT, Pointer, key_of, label, replaced, value_at, walk, words

_FOREMOST = 8


class Mode(NamedTuple):
    """The seed's `arguments` with another choice at `pointer`, which `is_operation` if it is
    likely to have code of its own, and `writes` if it is named for a change."""

    pointer: Pointer
    arguments: dict[str, Any]
    name: str
    is_operation: bool
    writes: bool = False
    # It comes far down a long list of choices.
    is_late: bool = False

    @property
    def is_refusal(self) -> bool:
        """It withholds a confirmation, and so is meant not to work."""
        is_consent = any(
            it.startswith(("confirm", "acknowledg", "force")) for it in words(self.name)
        )
        return is_consent and self.name.endswith("=false")


def modes_of(builder: Builder, arguments: Mapping[str, Any]) -> Iterator[Mode]:
    given = dict(arguments)
    yield from _branches(builder, given, ())
    for pointer in (*(at for at, _ in walk(given, items=1)), *builder.absent(given)):
        yield from _choices(builder, given, pointer)
        if value_at(given, pointer) is not ABSENT:
            yield from _branches(builder, given, pointer)
        elif isinstance(least := builder.least(pointer, builder.node_at(given, pointer)), dict):
            # An optional object of settings may have dozens, of which few change what is done.
            fuller = replaced(given, pointer, least)
            inner = (at for at in builder.absent(fuller) if at[:-1] == pointer)
            yield from (
                it for at in inner for it in _choices(builder, fuller, at) if it.is_operation
            )


def all_flags(modes: Iterable[Mode], arguments: Mapping[str, Any]) -> list[Mode]:
    """One with no name that has every flag on, if there are several. A preview is none."""
    flags = [it.pointer for it in modes if it.name.endswith("=true") and not it.pointer[1:]]
    chosen = {
        key_of(at): True for at in flags if not {"dry", "preview", "abort"} & {*words(key_of(at))}
    }
    return [Mode(flags[0], {**arguments, **chosen}, "", False)] if len(chosen) > 1 else []


def with_choices(arguments: Mapping[str, Any], pointer: Pointer, choices: list[Any]) -> list[Mode]:
    """A mode for each of `choices` but the one that `arguments` have."""
    is_chosen = is_operation(key_of(pointer), choices)
    return [
        Mode(
            pointer,
            replaced(arguments, pointer, choice),
            f"{label(pointer)}={choice if isinstance(choice, str) else json.dumps(choice)}",
            is_chosen,
            is_chosen and kind_of(str(choice)) not in ("", "reads"),
            is_late=number >= _FOREMOST,
        )
        for number, choice in enumerate(choices)
        if choice != value_at(arguments, pointer)
    ]


def with_files(builder: Builder, mode: Mode) -> Iterator[dict[str, Any]]:
    """For a mode that names a type of file, its arguments with a file of that type."""
    choice, own = str(value_at(mode.arguments, mode.pointer)).lower(), words(key_of(mode.pointer))
    suffix, schema = FILE_TYPES.get(choice, f".{choice}"), builder.tool.schema
    listed = (
        schema.at(mode.arguments, ()).get("properties", {})
        if "format" in own and choice.isalnum()
        else ()
    )
    paths = [name for name in listed if is_named_like_path((name,))]
    for name in [name for name in paths if {*words(name)} & {*own}] or paths[:1]:
        is_read = has_sample(suffix) and not {"output", "out", "to", "target"} & {*own}
        given = {**mode.arguments, name: f"{{workspace}}/{WORD if is_read else 'created'}{suffix}"}
        yield given
        # The file may have to come in place of a text.
        yield {key: it for key, it in given.items() if not is_named_like_text((key,))}


def _choices(builder: Builder, arguments: dict[str, Any], pointer: Pointer) -> list[Mode]:
    schema, whole = builder.tool.schema, builder.node_at(arguments, pointer)
    branches = schema.branches(whole)
    # Choices with titles are an alternative each, and may be more than `branches` gives.
    every = [it for part in _alternatives(whole) for it in schema.branches(part)]
    listed = (
        it
        for node in max(branches, every, key=len)
        for it in node.get("enum") or [node.get("const")]
    )
    choices, usual = [it for it in listed if it is not None], branches[0].get("default")
    if not choices and branches[0]["type"] == "boolean":
        choices, usual = [True, False], bool(usual)
    if value_at(arguments, pointer) is ABSENT:
        choices = [choice for choice in choices if choice != usual]
    return with_choices(arguments, pointer, choices)


def _alternatives(node: Any) -> list[Any]:
    listed = node.get("oneOf", node.get("anyOf")) if isinstance(node, dict) else None
    return listed if isinstance(listed, list) else []


def unread_branches(builder: Builder, arguments: Mapping[str, Any]) -> Iterator[tuple[str, int]]:
    """Each argument with more shapes than a schema is read for, and how many are read."""
    schema = builder.tool.schema
    for pointer in ((), *(at for at, _ in walk(arguments, items=1))):
        node = builder.node_at(arguments, pointer) if pointer else schema.document
        read = schema.branches(node)
        if len(_alternatives(node)) > len(read) and any(it.get("properties") for it in read):
            yield label(pointer) or "its arguments", len(read)


def _branches(builder: Builder, arguments: dict[str, Any], pointer: Pointer) -> Iterator[Mode]:
    """Another type for a value is a mode only if one of the two has fields, or for a path."""
    schema = builder.tool.schema
    node = builder.node_at(arguments, pointer) if pointer else schema.document
    own, branches = schema.at(arguments, pointer), schema.branches(node)
    for number, branch in enumerate(branches, 1):
        has_fields = bool(branch.get("properties"))
        is_path = is_named_like_path(pointer) and branch["type"] in ("string", "array")
        if branch is not own and (has_fields or is_path) and not branch.get("enum"):
            value = builder.of_branch(pointer, branch)
            whole = replaced(arguments, pointer, value) if pointer else value
            if whole != arguments and isinstance(whole, dict):
                name = _tag(branch, pointer, value) or f"{label(pointer)} branch {number}".strip()
                yield Mode(pointer, whole, name, is_operation=True, is_late=number > _FOREMOST)


def _tag(branch: Node, pointer: Pointer, value: Any) -> str | None:
    """The field whose one allowed value tells this branch from the others."""
    for key, node in branch.get("properties", {}).items():
        is_fixed = isinstance(node, dict) and ("const" in node or len(node.get("enum") or ()) == 1)
        if is_fixed and words(key) and isinstance(value, dict) and key in value:
            return f"{label((*pointer, key))}={value[key]}"
    return None
