"""As much of a GraphQL document as it takes to tell its code from its strings, and to answer it."""

import re
from collections.abc import Iterator
from typing import Any

_TOKEN = re.compile(
    r'(?s)"""(?:\\"""|(?!""").)*+(?:""")?|"(?:\\.|[^"\\\n])*+"?|#[^\n]*+|(\.\.\.|\w++|[{}():@])'
)
_START = re.compile(
    r"[\s,]*+(?:#.*+[\s,]*+)*+(?:(?:query|mutation|subscription|fragment)\b[^{]*+)?\{\s*+\w"
)
_MAX_DEPTH = 30
_MAX_FIELDS = 5_000

_Fields = dict[str, Any]


def is_document(text: str) -> bool:
    return _START.match(text) is not None


def tokens(document: str) -> list[str]:
    """Its names and brackets, without strings and comments."""
    return [token for token in _TOKEN.findall(document) if token]


def is_mutation(document: str) -> bool:
    return any(head[:1] == ["mutation"] for head, _ in _definitions(document))


def selection(document: str) -> _Fields:
    """The fields that it asks for, each with its own fields or None."""
    definitions = list(_definitions(document))
    fragments = {
        head[1]: body for head, body in definitions if head[:1] == ["fragment"] and head[1:]
    }
    budget = iter(range(_MAX_FIELDS))

    def expanded(fields: _Fields, depth: int) -> _Fields:
        whole: _Fields = {}
        for (name, inner), _ in zip(fields.items() if depth else (), budget, strict=False):
            if name.startswith("..."):
                whole |= expanded(inner or fragments.get(name[3:], {}), depth - 1)
            else:
                whole[name] = inner and expanded(inner, depth - 1)
        return whole

    operations = (body for head, body in definitions if head[:1] != ["fragment"])
    return expanded(next(operations, {}), _MAX_DEPTH)


def _definitions(document: str) -> Iterator[tuple[list[str], _Fields]]:
    """Each one's words before its first brace, and its fields."""
    head: list[str] = []
    open_sets: list[_Fields] = []
    last = before = ""
    for token in _without_arguments(tokens(document)):
        if token == "{":
            inner: _Fields = {}
            if open_sets:
                open_sets[-1][last] = inner
            open_sets.append(inner)
        elif token == "}" and open_sets:
            if len(open_sets) == 1:
                yield head, open_sets[0]
                head = []
            open_sets.pop()
        elif not open_sets:
            head.append(token)
        elif token == "...":
            last = f"...{len(open_sets[-1])}"
        elif (before, token) == ("...", "on"):
            token = ":"  # Like a field after its alias, the type that follows names nothing.
        elif token not in ":@" and before not in (":", "@"):
            last = f"...{token}" if before == "..." else token
            open_sets[-1][last] = None
        before = token


def _without_arguments(found: list[str]) -> Iterator[str]:
    depth = 0
    for token in found:
        depth += token == "("
        if not depth:
            yield token
        depth -= token == ")" and depth > 0
