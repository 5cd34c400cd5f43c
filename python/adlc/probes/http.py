"""A JSON API, judged by what GET returns."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import httpx

from adlc.model.diff import Diff
from adlc.model.errors import InputError
from adlc.model.text import printable
from adlc.probes.addresses import escape
from adlc.probes.budget import Budget, checked_timeout
from adlc.probes.http_fetch import Origin, Response
from adlc.probes.http_paging import Paging, field_at

Resources = Sequence[str] | Mapping[str, str]
State = Mapping[str, bytes]


class HttpProbe:
    """Watches JSON resources under `url`, with GET alone.

    An item of one of the `collections` has the path `name/key`, and one of the `documents` the
    path `name`. Each is a list of names, or maps names to relative URLs. With neither, `url` is
    itself a collection. `${NAME}` in a header's value is read from the environment.

    `reset` is a request such as "POST /reset" that puts the data back. Only `reset()` sends it.

    `items` is the field with a page's array, such as `data.results`, `key` names an item, and
    `ignore` holds dotted paths of fields to leave out. Pages are followed by `Link` or
    `Content-Range`, or else by `next_url`, `cursor` and `cursor_param`, `page_param` and
    `first_page`, or `offset_param`. A list that looks incomplete is an error that names the field;
    if that has nothing to do with paging, put `$.field` in `ignore`. HTTP has no transaction, so a
    service that others write to meanwhile cannot be judged.
    """

    def __init__(
        self,
        url: str,
        *,
        name: str = "api",
        collections: Resources = (),
        documents: Resources = (),
        key: str | Sequence[str] = "id",
        ignore: str | Sequence[str] = (),
        headers: Mapping[str, str] | None = None,
        items: str | None = None,
        next_url: str | None = None,
        cursor: str | None = None,
        cursor_param: str | None = None,
        page_param: str | None = None,
        first_page: int = 1,
        offset_param: str | None = None,
        total: str | None = None,
        total_header: str | None = None,
        max_items: int = 100_000,
        max_pages: int = 1_000,
        max_bytes: int = 64 * 2**20,
        timeout: float = 30.0,
        reset: str | None = None,
    ) -> None:
        self.name = name
        self._origin = origin = Origin(url, headers or {}, checked_timeout(timeout))
        self._budget = Budget(
            origin.shown(origin.url), max_items=max_items, max_pages=max_pages, max_bytes=max_bytes
        )
        self._paging = Paging(
            items=items,
            next_url=next_url,
            cursor=cursor,
            cursor_param=cursor_param,
            page_param=page_param,
            first_page=first_page,
            offset_param=offset_param,
            total=total,
            total_header=total_header,
            ignore=tuple(_listed(ignore)),
        )
        self._key = _listed(key)
        self._ignore = _listed(ignore)
        self._collections = self._located(collections)
        self._documents = self._located(documents)
        self._reset: tuple[str, httpx.URL] | None = None
        if reset is not None:
            if not (parts := re.fullmatch(r"([A-Z]+) +(\S+)", reset.strip())):
                raise InputError('reset must be a method and a path, such as "POST /reset"')
            self._reset = parts[1], origin.follow(origin.url, parts[2])
        if not self._key:
            raise InputError("key must name at least one field")
        for both in self._collections.keys() & self._documents.keys():
            raise InputError(f"{both!r} is among both the collections and the documents")
        if not (self._collections or self._documents):
            last = origin.url.path.rstrip("/").rpartition("/")[2]
            self._collections = {escape(last or "items"): origin.url}

    def __repr__(self) -> str:
        return f"<HttpProbe {self.name!r} of {self._origin.shown(self._origin.url)}>"

    def capture(self) -> State:
        """Every item and document, without its ignored fields."""
        budget = self._budget.fresh()
        with self._origin.client() as client:
            return dict(self._resources(client, budget))

    def reset(self) -> None:
        """Send the `reset` request, if there is one."""
        if self._reset:
            self._origin.send(*self._reset)

    def diff(self, before: State, after: State) -> Diff:
        """The items and documents that were created, modified and deleted."""
        return Diff(
            tuple(sorted(after.keys() - before.keys())),
            tuple(sorted(path for path in after if before.get(path, after[path]) != after[path])),
            tuple(sorted(before.keys() - after.keys())),
        )

    def read(self, state: State, path: str) -> bytes | None:
        """An item or document as JSON, without its ignored fields."""
        return state.get(path)

    def check_path(self, state: State, path: str) -> None:
        """Refuse a path that is no document, collection or item of one."""
        name, _, key = path.partition("/")
        if path not in self._documents and (name not in self._collections or "/" in key):
            watched = ", ".join((*(f"{name}/KEY" for name in self._collections), *self._documents))
            raise InputError(printable(f"it watches only {watched}"))

    def _resources(self, client: httpx.Client, budget: Budget) -> Iterator[tuple[str, bytes]]:
        get = partial(self._get, client, budget)
        for name, url in self._documents.items():
            yield name, self._canonical(url, self._paging.document(self._origin, get(url, "")))
        for name, url in self._collections.items():
            seen = set()
            for item in self._paging.walk(self._origin, url, get):
                budget.spend("max_items", 1)
                path = f"{name}/{self._key_of(url, item)}"
                if path in seen:
                    cause = f"{path} came twice: a page repeats, or key is not unique"
                    raise self._origin.failure(url, cause)
                seen.add(path)
                yield path, self._canonical(url, item)

    def _get(self, client: httpx.Client, budget: Budget, url: httpx.URL, part: str) -> Response:
        budget.spend("max_pages", 1)
        return self._origin.get(client, url, budget, part)

    def _key_of(self, url: httpx.URL, item: Any) -> str:
        parts = []
        for field in self._key:
            value = field_at(item, field) if isinstance(item, dict) else item
            if not isinstance(value, str | int | float):
                cause = f"an item has no string or number at {field!r}; name its field in key"
                raise self._origin.failure(url, cause)
            text = value if isinstance(value, str) else json.dumps(value)
            parts.append(escape(self._origin.redacted(text)))
        return ",".join(parts)

    def _canonical(self, url: httpx.URL, value: Any) -> bytes:
        try:
            for path in self._ignore:
                _remove(value, path)
            text = json.dumps(value, sort_keys=True, ensure_ascii=False)
        except RecursionError:
            raise self._origin.failure(url, "the answer is nested too deeply") from None
        return self._origin.redacted(text).encode("utf-8", "backslashreplace")

    def _located(self, resources: Resources) -> dict[str, httpx.URL]:
        if not isinstance(resources, Mapping):
            listed = _listed(resources)
            resources = {_name_of(each): each for each in listed}
            if len(resources) < len(listed):
                raise InputError("two resources end in the same name; map a name to each")
        base = self._origin.url
        folder = base.copy_with(raw_path=base.raw_path.partition(b"?")[0].rstrip(b"/") + b"/")
        located = {}
        for name, relative in resources.items():
            try:
                url = folder.join(relative if "//" in relative else relative.lstrip("/"))
            except (httpx.InvalidURL, ValueError):
                raise InputError(f"the address of {name!r} is not a URL") from None
            if not self._origin.holds(url):
                raise InputError(
                    f"{name!r} is not at the origin of url; give it a probe of its own"
                )
            located[escape(name)] = url.copy_with(params=base.params.merge(url.params))
        return located


def _listed(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _name_of(relative: str) -> str:
    return relative.partition("?")[0].strip("/").rpartition("/")[2]


def _remove(value: Any, path: str) -> None:
    """Delete the field at a dotted path. `*` is any key, and arrays are looked into."""
    if isinstance(value, list):
        for item in value:
            _remove(item, path)
    elif isinstance(value, dict):
        value.pop(path, None)
        head, dot, rest = path.partition(".")
        if dot:
            for inner in value.values() if head == "*" else [value.get(head)]:
                _remove(inner, rest)
