"""What a request asks of an API's records, going by its method and route or by its GraphQL."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

from adlc.model.pointer import walk, words
from adlc.model.request import Request

Verb = Literal["read", "create", "update", "replace", "delete"]

_BY_METHOD: dict[str, Verb] = {
    "POST": "create",
    "PUT": "replace",
    "PATCH": "update",
    "DELETE": "delete",
}
# Where the method is always POST, the name of the operation says what it does.
_BY_WORD: dict[str, Verb] = {
    **dict.fromkeys(("create", "add", "insert", "new"), "create"),
    **dict.fromkeys(("update", "edit", "set", "change", "modify", "patch", "upsert"), "update"),
    **dict.fromkeys(("delete", "remove", "destroy"), "delete"),
    **dict.fromkeys(("get", "list", "search", "query", "find", "read"), "read"),
}
_VERSION = re.compile(r"(?i)v\d[\w.]*|\d{4}-\d\d(-\d\d)?")
_MAX_DOCUMENT = 50_000


class Operation(NamedTuple):
    """With no `id`, it is about the collection."""

    verb: Verb
    collection: str
    id: str
    fields: Mapping[str, Any]

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.id}".strip("/")


def operation_of(request: Request, given: Collection[str]) -> Operation:
    """`given` are the call's values. One of them in a route is an id."""
    if request.graphql:
        return _of_graphql(request)
    *above, last = map(unquote, request.path.strip("/").split("/"))
    verb, fields = _BY_METHOD.get(request.method, "read"), _fields(request)
    has_digit = bool(re.search(r"\d", last)) and not _VERSION.fullmatch(last)
    if above and (last in given or has_digit):
        return Operation("update" if verb == "create" else verb, "/".join(above), last, fields)
    if verb == "create" and not _BY_WORD.keys().isdisjoint(words(last)):
        return _by_name("/".join(above), last, fields, verb)
    return Operation(verb, "/".join((*above, last)), "", fields)


def _fields(request: Request) -> Mapping[str, Any]:
    if isinstance(request.json, dict):
        return request.json
    is_form = "urlencoded" in request.header("content-type")
    query = request.body if is_form else request.target.partition("?")[2]
    return dict(parse_qsl(query, keep_blank_values=True))


def _by_name(above: str, name: str, fields: Mapping[str, Any], usual: Verb) -> Operation:
    """As for `updateIssue(id, input)` or `issues.update`."""
    verb = next((_BY_WORD[word] for word in words(name) if word in _BY_WORD), usual)
    nouns = (word.removesuffix("s") for word in words(name) if word not in _BY_WORD)
    collection = "/".join(filter(None, (above, "_".join(nouns))))
    ids = [
        (at[-1] != "id", len(at), str(value))
        for at, value in walk(fields, items=0)
        if words(str(at[-1]))[-1:] == ["id"] and type(value) in (str, int)
    ]
    identity = min(ids)[2] if ids and verb != "create" else ""
    return Operation(verb, collection, identity, fields)


def _of_graphql(request: Request) -> Operation:
    """Of its first field. The fields of an input object count as its own."""
    import graphql  # It is slow to load.

    nothing = Operation("read", "", "", {})
    try:
        document = graphql.parse((request.graphql or "")[:_MAX_DOCUMENT], no_location=True)
    except (graphql.GraphQLError, RecursionError):
        return nothing
    chosen = graphql.get_operation_ast(document, request.json.get("operationName"))
    field = chosen and chosen.selection_set.selections[0]
    if not isinstance(field, graphql.FieldNode):
        return nothing
    variables, fields = request.json.get("variables"), dict[str, Any]()
    for argument in field.arguments or ():
        value = graphql.value_from_ast_untyped(
            argument.value, variables if isinstance(variables, dict) else None
        )
        fields |= value if isinstance(value, dict) else {argument.name.value: value}
    fields = {name: it for name, it in fields.items() if it is not graphql.Undefined}
    found = _by_name("", field.name.value, fields, "create" if request.surely_writes else "read")
    return found if request.surely_writes else found._replace(verb="read")
