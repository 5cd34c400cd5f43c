"""What a `$ref` or `$dynamicRef` points at within one schema document."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urljoin

# Keywords that hold values, not schemas, and those whose keys are names, not keywords.
VALUES = ("enum", "const", "default", "examples")
NAMED = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)
# Any absolute address lets relative ones be joined. It is never fetched.
_ROOT = "file:///schema"


class References:
    def __init__(self, document: dict[str, Any]) -> None:
        self.schemas: list[dict[str, Any]] = []
        self._bases: dict[int, str] = {}
        self._targets: dict[tuple[str, str], dict[str, Any]] = {}
        self._index(document, _ROOT)
        self._root = self._bases[id(document)]

    def _index(self, node: dict[str, Any], base: str) -> None:
        anchors = [node.get("$anchor"), node.get("$dynamicAnchor")]
        if isinstance(address := node.get("$id"), str):
            # Before 2019, an anchor was written as the fragment of an `$id`.
            base, fragment = _joined(base, address)
            anchors.append(fragment)
        self.schemas.append(node)
        self._bases[id(node)] = base
        for anchor in ("", *anchors):
            if isinstance(anchor, str):
                self._targets.setdefault((base, anchor), node)
        for inner in _subschemas(node):
            self._index(inner, base)

    def target(self, node: dict[str, Any], keyword: str) -> Any:
        """The schema that `node[keyword]` names, or None if the document does not hold it."""
        base, fragment = _joined(self._bases.get(id(node), self._root), node[keyword])
        if not fragment.startswith("/"):
            found = [self._targets.get((each, fragment), {}) for each in (base, self._root)]
            # The outermost dynamic anchor wins, and every evaluation starts at the root.
            is_dynamic = all(each.get("$dynamicAnchor") == fragment for each in found)
            return found[keyword == "$dynamicRef" and is_dynamic] or None
        inner: Any = self._targets.get((base, ""))
        for step in fragment.split("/")[1:]:
            name = step.replace("~1", "/").replace("~0", "~")
            try:
                inner = inner[int(step) if isinstance(inner, list) else name]
            except (LookupError, TypeError, ValueError):
                return None
        return inner


def _subschemas(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key, item in node.items():
        if key in NAMED and isinstance(item, dict):
            item = list(item.values())
        if key not in VALUES:
            inside = item if isinstance(item, list) else [item]
            yield from (each for each in inside if isinstance(each, dict))


def _joined(base: str, reference: str) -> tuple[str, str]:
    address, _, fragment = reference.partition("#")
    with suppress(ValueError):
        address = urljoin(base, address)
    return address, unquote(fragment)
