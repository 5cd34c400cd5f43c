"""Whole arguments from a schema."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.values import leaf_values
from adlc.mcp.schema import Node
from adlc.model.pointer import Pointer, walk
from adlc.strategies.neighbours import WORD
from adlc.strategies.tool import ToolProfile

_MAX_DEPTH = 6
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
        return [self._objects((), node)[0] for node in objects] or [{}]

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
            return [WORD] if is_spent else leaf_values(pointer, node, self.tool, self.known)
        if node["type"] == "object":
            return [{}] if is_spent else self._objects(pointer, node)
        return [[]] if is_spent else self._arrays(pointer, node)

    def _objects(self, pointer: Pointer, node: Node) -> list[Any]:
        choices = [[name for name in node.get("required", ()) if isinstance(name, str)]]
        if pointer and not choices[0]:
            # An empty object seldom does anything. Plain settings are the easiest to get right.
            listed = sorted(node.get("properties", {}), key=lambda n: self._is_nested(node, n))
            is_open = node.get("additionalProperties") is not False
            choices = [[name] for name in listed[:_MAX_CHOICES]] or [["name"] if is_open else []]
        child = self.tool.schema.child
        return [{n: self._first((*pointer, n), child(node, n)) for n in names} for names in choices]

    def _is_nested(self, node: Node, name: str) -> bool:
        schema = self.tool.schema
        return schema.branches(schema.child(node, name))[0]["type"] in ("object", "array")

    def _arrays(self, pointer: Pointer, node: Node) -> list[Any]:
        schema = self.tool.schema
        count = min(max(node.get("minItems", 1), len(node.get("prefixItems", ())), 1), _MAX_ITEMS)
        items = [self._first((*pointer, n), schema.child(node, n)) for n in range(count)]
        inner = schema.branches(schema.child(node, 0))[0]
        cells = {cell["type"] for cell in schema.branches(schema.child(inner, 0))}
        if inner["type"] == "array" and "string" in cells:
            as_text = [[str(cell) for cell in row] for row in _TABLE]
            return [_TABLE, as_text, items] if cells != {"string"} else [as_text, items]
        return [items, items * 2]
