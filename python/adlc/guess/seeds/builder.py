"""Whole arguments from a schema."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from adlc.guess.arguments import is_command, words_for
from adlc.guess.seeds import satisfying
from adlc.guess.seeds.databases import database_values
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.seeds.values import acts_as_path, leaf_values
from adlc.guess.tool import ToolProfile, is_operation, kind_of
from adlc.mcp.schema import Node
from adlc.model.names import WORD
from adlc.model.pointer import KEY, Pointer, key_of, walk, words

_MAX_DEPTH = 16
_MAX_OPTIONAL_DEPTH = 6
_MAX_VALUES = 2_000
_MAX_ITEMS = 50
_MAX_CHOICES = 4
_TABLE: list[list[Any]] = [
    ["name", "quantity", "price"],
    ["bolt", 3, 5],
    ["nut", 1, 2],
    ["gear", 2, 9],
]


@dataclass
class Builder:
    tool: ToolProfile
    known: Knowledge
    _left: int = _MAX_VALUES

    def starts(self) -> list[dict[str, Any]]:
        """The least that the schema asks for, once for each of its alternatives."""
        self._left = _MAX_VALUES
        schema = self.tool.schema
        objects = [node for node in schema.branches(schema.document) if node["type"] == "object"]
        least = [self._objects((), node)[0] for node in objects] or [{}]
        fuller = {**least[0], **self._likely(objects[0], least[0])} if objects else {}
        return [fuller, *least] if fuller != least[0] else least

    def least(self, pointer: Pointer, node: Any) -> Any:
        """An object with only what it must have, or None if `node` is for no object."""
        branch = self.tool.schema.branches(node)[0]
        if not branch.get("properties"):
            return None
        return self.of_branch(pointer, branch) if branch.get("required") else {}

    def of_branch(self, pointer: Pointer, branch: Node) -> Any:
        self._left = _MAX_VALUES
        return self._values(pointer, branch)[0]

    def to_paths(self, pointer: Pointer, node: Any) -> Iterator[tuple[Any, Pointer]]:
        """For each path that `node` allows at any depth, a value that holds it, and its place."""
        self._left = _MAX_VALUES
        return self._to_paths(pointer, node, ())

    def _to_paths(
        self, pointer: Pointer, node: Any, above: tuple[Any, ...]
    ) -> Iterator[tuple[Any, Pointer]]:
        schema = self.tool.schema
        self._left -= 1
        if self._left < 0 or len(pointer) > _MAX_DEPTH or any(node is it for it in above):
            return
        for branch in schema.branches(node):
            if branch["type"] == "string" and not branch.get("enum") and "const" not in branch:
                if acts_as_path(pointer, branch, self.tool):
                    yield self._values(pointer, branch)[0], pointer
                continue
            steps = [0] if branch["type"] == "array" else branch.get("properties", {})
            for step in steps:
                below = (*pointer, step), schema.child(branch, step), (*above, node)
                for value, place in self._to_paths(*below):
                    rest = self._objects(pointer, branch)[0] if branch.get("required") else {}
                    yield [value] if step == 0 else {**rest, step: value}, place

    def _likely(self, node: Node, given: dict[str, Any]) -> dict[str, Any]:
        """An id that the setup returned, an operation that writes for one that lists, and a short
        time for a long one."""
        found: dict[str, Any] = {}
        for key, inner in node.get("properties", {}).items():
            branch = self.tool.schema.branches(inner)[0]
            choices = branch.get("enum") or []
            if choices and is_operation(key, choices) and self.tool.writes is not False:
                usual = given.get(key, branch.get("default", choices[0]))
                makers = [it for it in choices if kind_of(str(it)) == "creates"]
                found |= {key: makers[0]} if makers and kind_of(str(usual)) == "reads" else {}
            elif words_for("duration", key) and type(branch.get("default")) in (int, float):
                short = satisfying.short_waits(branch)
                found |= {key: short[0]} if short and branch["default"] > 1 else {}
            elif key not in given and words(key)[1:] and words(key)[-1] == "id":
                same = self.known.recalled(key, self.tool, object)[0]
                is_new = self.tool.kind == "creates" and {*words(key)[:-1]} >= self.tool.nouns
                found |= {key: same[0]} if same and not is_new else {}
        return found

    def options(self, pointer: Pointer, node: Any) -> list[Any]:
        """Every value worth trying where `node` applies."""
        self._left = _MAX_VALUES
        branches = self.tool.schema.branches(node)
        rows = [self._values(pointer, branch) for branch in branches if branch["type"] != "null"]
        # The best of each alternative comes before the second best of any.
        return [row[n] for n in range(max(map(len, rows), default=0)) for row in rows if row[n:]]

    def node_at(self, arguments: Any, pointer: Pointer) -> Any:
        """The schema of `pointer`, with all its alternatives. Its parent must be present."""
        schema = self.tool.schema
        return schema.child(schema.at(arguments, pointer[:-1]), pointer[-1])

    def absent(self, arguments: Any) -> Iterator[Pointer]:
        """The optional properties that `arguments` leaves out, at any depth."""
        for pointer, value in [((), arguments), *walk(arguments, items=1)]:
            if isinstance(value, dict) and len(pointer) < _MAX_DEPTH:
                listed = self.tool.schema.at(arguments, pointer).get("properties", {})
                yield from ((*pointer, name) for name in listed if name not in value)

    def _first(self, pointer: Pointer, node: Any) -> Any:
        return self._values(pointer, self.tool.schema.branches(node)[0])[0]

    def _values(self, pointer: Pointer, node: Node) -> list[Any]:
        self._left -= 1
        is_spent = len(pointer) > _MAX_DEPTH or self._left < 0
        if "const" in node or node.get("enum") or node["type"] not in ("object", "array"):
            return [WORD] if self._left < 0 else leaf_values(pointer, node, self.tool, self.known)
        documents = database_values(pointer, node, self.tool, self.known)
        if node["type"] == "object":
            return [{}] if is_spent else [*documents, *self._objects(pointer, node)]
        return [[]] if is_spent else [*documents, *self._arrays(pointer, node)]

    def _objects(self, pointer: Pointer, node: Node) -> list[Any]:
        choices = [[name for name in node.get("required", ()) if isinstance(name, str)]]
        if pointer and not choices[0]:
            # An empty object seldom does anything. Plain settings are the easiest to get right.
            listed = sorted(node.get("properties", {}), key=lambda n: self._is_nested(node, n))
            is_open = node.get("additionalProperties") is not False
            is_deep = len(pointer) > _MAX_OPTIONAL_DEPTH
            listed = [name for name in listed if not (is_deep and self._is_nested(node, name))]
            names = listed[:_MAX_CHOICES] or (self._keys(pointer, node) if is_open else [])
            choices = [[name] for name in names] or [[]]
        child = self.tool.schema.child
        return [{n: self._first((*pointer, n), child(node, n)) for n in names} for names in choices]

    def _keys(self, pointer: Pointer, node: Node) -> list[str]:
        """Of a map, which may be one from paths to their contents."""
        about = {"description": node.get("description", ""), "type": "string"}
        patterns = ({"pattern": pattern} for pattern in node.get("patternProperties", ()))
        [own, *_] = self.tool.schema.branches(node.get("propertyNames"))
        branch = {**about, **next(patterns, {}), **own}
        is_of_paths = re.search(r"(?i)\b(paths?|file ?names?)\b", branch["description"][:200])
        at = (*pointer, "path" if is_of_paths else KEY)
        if is_of_paths or acts_as_path(at, branch, self.tool) or {"pattern", "enum"} & {*branch}:
            return [str(key) for key in self._values(at, {**branch, "description": ""})[:3]]
        return ["name"]

    def _is_nested(self, node: Node, name: str) -> bool:
        schema = self.tool.schema
        return schema.branches(schema.child(node, name))[0]["type"] in ("object", "array")

    def _arrays(self, pointer: Pointer, node: Node) -> list[Any]:
        most = node.get("maxItems")
        return [items[:most] for items in self._lists(pointer, node)]

    def _lists(self, pointer: Pointer, node: Node) -> list[Any]:
        schema = self.tool.schema
        count = min(max(node.get("minItems", 1), len(node.get("prefixItems", ())), 1), _MAX_ITEMS)
        items = [self._first((*pointer, n), schema.child(node, n)) for n in range(count)]
        inner = schema.branches(schema.child(node, 0))[0]
        if node.get("uniqueItems") and items[1:] and items[0] == items[1]:
            items = (self._values((*pointer, 0), inner) + items)[:count]
        if is_command(pointer) and inner["type"] == "string" and not inner.get("enum"):
            return [line.split() for line in self._values((*pointer, 0), inner)[:3]]
        cells = {cell["type"] for cell in schema.branches(schema.child(inner, 0))}
        if inner["type"] == "array" and "string" in cells:
            table = [row[: inner.get("maxItems")] for row in _TABLE]
            as_text = [[str(cell) for cell in row] for row in table]
            return [table, as_text, items] if cells != {"string"} else [as_text, items]
        is_colour = {"color", "colour", "rgb"} & {*words(key_of(pointer))}
        repeats = (3, 1, 2) if is_colour and inner["type"] == "integer" else (1, 2)
        return [items * times for times in repeats]
