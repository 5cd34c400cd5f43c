"""The body of an answer as a shape, with marks where the stand-in's records go.

An object that has the key `RECORD` stands for the record that the request names. In a list, it
stands for each record of the collection. A body with no mark is sent as it is. With
marks, the search for answers need not know of records.
"""

from collections.abc import Callable, Mapping
from typing import Any

from adlc.model.pointer import Pointer, walk

RECORD = "{record}"
"""If its value is true, the record is shown with `UNKNOWN_FIELD`."""
PAGES = "{pages}"
"""Beside `RECORD` in a list: how many pages there are. The first is as full as the request asks."""
ARGUMENTS = "{arguments}"
"""In the template of a route: a segment for each name that the call's arguments may go by."""
MADE_UP_ROUTE = "/adlc-route-"
"""Begins the last segment of a route that the stand-in has listed for a client."""

Fields = Mapping[str, Any]


def is_marked(value: Any) -> bool:
    return isinstance(value, dict) and RECORD in value


def pages_of(item: Fields) -> int:
    """0 if it has no such mark."""
    return count if (count := item.get(PAGES)) in (1, 2) else 0


def lists_in(shape: Any) -> list[Pointer]:
    """Where it holds a collection."""
    places = [((), shape), *walk(shape, items=1)]
    return [at for at, it in places if isinstance(it, list) and it and is_marked(it[0])]


def with_marks(shape: Any, marks: Fields) -> Any:
    """A copy in which every record has these marks too."""
    if isinstance(shape, list):
        return [with_marks(item, marks) for item in shape]
    if not isinstance(shape, dict):
        return shape
    copy = {key: with_marks(value, marks) for key, value in shape.items()}
    return {**copy, **marks} if RECORD in copy else copy


def fill(shape: Any, one: Callable[[Fields], Fields], many: Callable[[Fields], list[Any]]) -> Any:
    """`one` and `many` are given a marked object, and give what is to stand in its place."""
    if isinstance(shape, list):
        if shape and is_marked(shape[0]):
            return many(shape[0])
        return [fill(item, one, many) for item in shape]
    if not isinstance(shape, dict):
        return shape
    inner = {key: fill(value, one, many) for key, value in shape.items()}
    return one(inner) if RECORD in inner else inner


def unmarked(shape: Any) -> Any:
    if isinstance(shape, list):
        return [unmarked(item) for item in shape]
    if not isinstance(shape, dict):
        return shape
    return {key: unmarked(value) for key, value in shape.items() if key not in (RECORD, PAGES)}


def overlaid(shape: Fields, fields: Fields) -> dict[str, Any]:
    """`shape` with those of `fields` that it has, if they are of the type that it has them in.

    An API often takes an id or a name where it gives back a whole object.
    """
    shown = dict(shape)
    for key in shape.keys() & fields.keys():
        old, new = shape[key], fields[key]
        if isinstance(old, dict) and isinstance(new, dict):
            shown[key] = overlaid(old, new)
        elif _kind(old) == _kind(new) or (old == [] and isinstance(new, list)):
            shown[key] = new
    return shown


def _kind(value: Any) -> object:
    if isinstance(value, list):
        # Objects in a list may lack fields that the shape has.
        return [id(it) if isinstance(it, dict) else _kind(it) for it in value[:1]]
    return float if type(value) is int else type(value)
