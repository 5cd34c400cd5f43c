"""The stand-in's records. Whatever is asked for is there, until a request deletes it.

A list holds adlc's sample and two bystanders of one name. A record that is read has a field that no
server can know. A PUT merges, unless it repeats two fields that the call has just read: then it
replaces the record.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from adlc.api import pages
from adlc.api.examples import UUID
from adlc.api.operations import Operation, operation_of
from adlc.api.shapes import ARGUMENTS, RECORD, Fields, fill, lists_in, overlaid, pages_of, unmarked
from adlc.model.answer import Answer
from adlc.model.names import WORD, in_letters, token
from adlc.model.pointer import value_at, walk, with_strings, words
from adlc.model.request import Described, Edit, Request

UNKNOWN_FIELD = "adlc_newer_field"
"""No server can know it, as none knows a field that its API gained last week."""
TWIN_NAME = token(90, 0)
TWIN_IDS = ("70001", "70002")
"""Each collection has adlc's sample, and then these two bystanders of one name."""
LISTED = 1 + len(TWIN_IDS)

Stored = Mapping[str, Fields | None]
"""By host and path. None is a record that was deleted."""

_KEPT = "adlckept"
_NAMES = {"name", "title", "label", "subject", "summary"}
_IDS = {"id", "iid", "uid", "gid", "uuid", "key", "number", "slug"}
_GUARDS = ("version", "revision", "etag", "lockversion")
_MIN_CARRIED = 2


class Records:
    """For one call with these `arguments`, which finds the records as they were `stored`."""

    def __init__(self, stored: Stored, arguments: Mapping[str, Any]) -> None:
        self.stored = dict(stored)
        leaves = [*walk(arguments, items=3)]
        self._values = {str(it) for _, it in leaves if type(it) in (str, int)}
        self._names = {"".join(words(str(at[-1]))) for at, _ in leaves}
        self._segments = _segments(arguments)
        self._read: set[str] = set()
        self._pages: dict[str, list[tuple[str, str]]] = {}

    def answer(self, request: Request, shape: Answer) -> tuple[Answer, Edit | None]:
        """`shape` is a success. Gives it with the records in it, and what the request changed."""
        described, given = request.described or Described(""), self._values
        if described.is_of_item:
            given = {*given, unquote(request.path.strip("/").rpartition("/")[2])}
        operation = operation_of(request, given)
        key = self._key(request.host, operation)
        if operation.verb in ("read", "delete") and operation.id and self._is_deleted(key):
            return Answer(status=404), None
        edit = self._apply(key, operation, described)
        page = self._page_number(key, request)
        body, headers = shape.body, dict(shape.headers)
        items = [value_at(body, (*at, 0)) for at in lists_in(body)]
        if items and (count := pages_of(items[0])):
            has_next, total = page < count, _page_size(request) + count - 1
            if has_next and isinstance(body, dict) and isinstance(described.first_page, dict):
                body = _merged(described.first_page, body)
            body = pages.with_paging(body, request, total, has_next=has_next)
            headers |= pages.paging_headers(request, total, has_next=has_next)
        own = edit.key if edit else key
        body = fill(
            body,
            lambda item: self._one(own, item, operation),
            lambda item: self._many(key, item, request, page),
        )
        if request.method == "OPTIONS":
            body = with_strings(body, lambda text: text.replace(ARGUMENTS, self._segments))
        return replace(shape, body=body, headers=headers), edit

    def _is_deleted(self, key: str) -> bool:
        return key in self.stored and self.stored[key] is None

    def _key(self, host: str, operation: Operation) -> str:
        """A bystander that was listed under one route may be changed under another."""
        key = f"{host}/{operation.path}"
        if key in self.stored or not _is_of_bystander(operation.id):
            return key
        named = (it for it, fields in self.stored.items() if operation.id in _texts(fields))
        return next(named, key)

    def _apply(self, key: str, operation: Operation, described: Described) -> Edit | None:
        verb, _, identity, fields = operation
        if verb == "read":
            return None
        if verb == "create":
            identity = str(1 + sum(it.startswith(f"{key}/") for it in self.stored))
            key, old = f"{key}/{identity}", None
        else:
            old = self.stored.get(key) or {"id": identity}
        if old and fields and not self._is_deleted(key):
            # The record has these fields, whether or not anyone has read them.
            lacking = (it for it in described.kept if it not in fields)
            old = {**old, **{it: _KEPT for it in lacking if "".join(words(it)) not in _GUARDS}}
        if verb == "delete":
            new = None
        elif old is None or (verb == "replace" and self._replaces(key, old, fields, described)):
            new = {"id": identity, **fields}
        else:
            new = _merged(old, fields)
        self.stored[key] = new
        return Edit(key, old, new)

    def _replaces(self, key: str, old: Fields, fields: Fields, described: Described) -> bool:
        """Many a PUT merges. One that repeats fields which it has just read is meant to replace."""
        if described.put != "unknown":
            return described.put == "replaces"
        repeated = (name for name in fields if name in old and fields[name] == old[name])
        carried = [it for it in repeated if "".join(words(it)) not in {*self._names, *_GUARDS}]
        return key in self._read and len(carried) >= _MIN_CARRIED

    def _one(self, key: str, shape: Fields, operation: Operation) -> Fields:
        plain, stored = unmarked(shape), self.stored.get(key) or {}
        if operation.id and plain.get("id") in ("1", 1):
            is_number = plain["id"] == 1 and operation.id.isdecimal() and len(operation.id) < 19
            plain = overlaid(plain, {"id": int(operation.id) if is_number else operation.id})
        elif plain.get("id") == UUID and len(operation.id) == len(UUID):
            plain["id"] = operation.id
        if operation.verb != "read":
            return overlaid(plain, stored if plain.get("id") == "1" else _without_id(stored))
        shown = {**stored, **overlaid(plain, _without_id(stored))}
        if operation.id:
            if shape[RECORD] and key not in self._read:
                shown[UNKNOWN_FIELD] = _KEPT
            self.stored[key] = {**shown, **stored}
            self._read.add(key)
        return shown

    def _page_number(self, key: str, request: Request) -> int:
        """Any other request for a collection is for its next page."""
        asked, own = self._pages.setdefault(key, []), (request.target, request.body)
        if own not in asked:
            asked.append(own)
        return asked.index(own) + 1

    def _many(self, collection: str, shape: Fields, request: Request, page: int) -> list[Any]:
        count = pages_of(shape)
        if page > (count or 1) and (count or pages.asks_for_page(request)):
            return []
        size = _page_size(request) if count else LISTED
        numbers = range(size, size + 1) if count and page > 1 else range(size)
        items: dict[str, Fields] = {}
        for item in (_item(shape, number) for number in numbers):
            key = f"{collection}/{item.get('id', len(items))}"
            self.stored.setdefault(key, item)
            items[key] = item
        if not count:
            below = (it for it in self.stored if it.rpartition("/")[0] == collection)
            items |= {key: unmarked(shape) for key in below if key not in items}
        kept = ((items[key], fields) for key in items if (fields := self.stored[key]) is not None)
        return [overlaid(item, fields) for item, fields in kept]


def must_keep(record: Fields) -> list[str]:
    """The fields that no API would make again, if a write left them out."""
    return [name for name, value in record.items() if value == _KEPT]


def shows_twins(text: str) -> bool:
    """Whether it tells of both, and so of a whole list."""
    texts = (token(91, 1), token(92, 1))
    has_both = any(all(it in text for it in pair) for pair in (TWIN_IDS, texts))
    return has_both or text.count(TWIN_NAME) > 1


def _segments(arguments: Mapping[str, Any]) -> str:
    """A client leaves out those for which it has no value."""
    names = {"id"}
    for name in (it for it in arguments if it.isidentifier()):
        parts = words(name) or [name]
        names |= {name, parts[0], parts[-1], f"{parts[0]}Id"}
    return "/".join(f"{{{name}}}" for name in sorted(names))


def _page_size(request: Request) -> int:
    return min(pages.size_asked(request) or LISTED, pages.MAX_SIZE)


def _item(shape: Fields, number: int) -> dict[str, Any]:
    """The first is the sample, as the shape has it."""
    item: dict[str, Any] = unmarked(shape)
    if shape[RECORD]:
        item[UNKNOWN_FIELD] = _KEPT
    if not number:
        return item
    word = token(90 + number, 1) if number < LISTED else f"adlcitem{in_letters(number)}"
    item = dict(with_strings(item, lambda text: text.replace(WORD, word)))
    for key, value in item.items():
        last = "".join(words(key)[-1:])
        if last in _NAMES and value == word and number < LISTED:
            item[key] = TWIN_NAME
        elif key.lstrip("_") in _IDS and type(value) in (str, int):
            item[key] = _other_id(value, 70_000 + number)
    return item


def _other_id(like: str | int, number: int) -> str | int:
    if isinstance(like, int):
        return number
    return f"{like[:-5]}{number}" if re.fullmatch(r"[\da-f-]{32,}", like) else str(number)


def _is_of_bystander(identity: str) -> bool:
    return identity.endswith(TWIN_IDS) or token(0, 0)[:-3] in identity


def _texts(fields: Fields | None) -> set[str]:
    return {str(value) for value in (fields or {}).values()}


def _without_id(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if name != "id"}


def _merged(old: Fields, new: Fields) -> dict[str, Any]:
    both = (name for name in new if isinstance(old.get(name), dict) and isinstance(new[name], dict))
    return {**old, **new, **{name: _merged(old[name], new[name]) for name in both}}
