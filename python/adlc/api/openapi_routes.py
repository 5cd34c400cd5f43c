"""The operations of an OpenAPI description, and where each is served.

Published descriptions are often a little wrong, so a malformed part counts as left out.
"""

import glob
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from adlc.api.openapi_file import read_document
from adlc.mcp.references import References
from adlc.mcp.schema import Node, Schema
from adlc.model.errors import InputError

TEMPLATE = re.compile(r"\{([^{}]*)\}")

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace")
_URL = re.compile(r"(?:[^/]*//([^/]*)|([^/.][^/]*[.:][^/]*))?(.*)", re.S)
_MAX_HOPS = 20
_MAX_SERVERS = 50


class Server(NamedTuple):
    """Either part may hold templates. A relative address has no `host`."""

    host: str
    base: tuple[str, ...]

    def is_at(self, host: str) -> bool:
        is_named = bool(TEMPLATE.sub("", self.host).strip(".:"))
        return is_named and fits(self.host, host)


class Route(NamedTuple):
    """One operation. `item` is the path item that holds it."""

    method: str
    path: str
    segments: tuple[str, ...]
    servers: tuple[Server, ...]
    item: Node
    operation: Node


class Description:
    def __init__(self, document: Node) -> None:
        self.schema = Schema(document)
        self.is_3_0 = not re.match(r"3\.[1-9]", str(document.get("openapi")))
        self._references = References(document)
        self.routes = [*self._routes(document)]
        self.servers = {server for route in self.routes for server in route.servers}

    def target(self, node: Node) -> Any:
        """What its `$ref` names. None if that is not in this file."""
        return self._references.target(node, "$ref") if isinstance(node.get("$ref"), str) else None

    def resolved(self, node: Any) -> Node:
        for _ in range(_MAX_HOPS):
            if "$ref" not in mapping(node):
                return mapping(node)
            node = self.target(node)
        return {}

    def parameters(self, route: Route) -> list[Node]:
        """An operation's own take the place of its path's."""
        given = (it for at in (route.item, route.operation) for it in listed(at.get("parameters")))
        named = (it for it in map(self.resolved, given) if isinstance(it.get("name"), str))
        return [*{(it["name"], str(it.get("in"))): it for it in named}.values()]

    def _routes(self, document: Node) -> Iterator[Route]:
        usual = _servers(document) or (Server("", ()),)
        for path, written in mapping(document.get("paths")).items():
            if not path.startswith("/"):
                continue
            item = {**self.resolved(written), **mapping(written)}
            segments = segments_of(re.split(r"[?#]", path)[0])
            if "$ref" in item and not self.resolved(written):
                raise InputError(
                    f"the path {path[:100]} refers to {str(item['$ref'])[:100]!r}, which is not in "
                    "this file. Bundle it, for example with `npx @redocly/cli bundle`"
                )
            for method in (it for it in _METHODS if it in item):
                operation = self.resolved(item[method])
                servers = _servers(operation) or _servers(item) or usual
                yield Route(method.upper(), path, segments, servers, item, operation)


def load(path: Path) -> Description:
    """It is read once, and forked workers inherit it."""
    try:
        if not path.is_file():
            raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    return _load(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=32)
def _load(path: Path, *_version: int) -> Description:
    document = read_document(path)
    try:
        description = Description(document)
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not description.routes:
        raise InputError(f"{path}: it has no operation under `paths`")
    return description


def mapping(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def json_schema_in(holder: Node) -> Any:
    """Of a request body or a response. None if it has none for JSON."""
    media = (it for kind, it in mapping(holder.get("content")).items() if is_json(kind))
    return mapping(next(media, None)).get("schema")


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json", "*/*"))


def segments_of(path: str) -> tuple[str, ...]:
    return tuple(unquote(it) for it in path.split("/") if it)


def fits(template: str, text: str) -> bool:
    if "{" not in template:
        return template == text
    return fnmatchcase(text, "?*".join(map(glob.escape, TEMPLATE.split(template)[::2])))


def misfits(templates: Sequence[str], segments: Sequence[str]) -> list[str]:
    """Those of `segments` that differ. Both are of one length."""
    return [it for template, it in zip(templates, segments, strict=True) if not fits(template, it)]


def _servers(holder: Node) -> tuple[Server, ...]:
    given = map(mapping, listed(holder.get("servers"))[:_MAX_SERVERS])
    return tuple(dict.fromkeys(_server(url) for it in given for url in _addresses(it)))


def _addresses(server: Node) -> Iterator[str]:
    """As it is written, and with each value of a variable, since one may hold a whole path."""
    if not isinstance(url := server.get("url"), str):
        return
    variables = {name: mapping(it) for name, it in mapping(server.get("variables")).items()}
    defaults = {name: it["default"] for name, it in variables.items() if "default" in it}
    others = [{name: it} for name in variables for it in listed(variables[name].get("enum"))]
    for other in ({}, *others[:_MAX_SERVERS]):
        yield _filled(url, defaults | other)
    yield url


def _filled(url: str, values: Node) -> str:
    return TEMPLATE.sub(lambda found: str(values.get(found[1], found[0])), url)


def _server(url: str) -> Server:
    # A variable at the start stands for the scheme and the host.
    parts = _URL.fullmatch(re.sub(r"^\{[^{}]*\}(?=/|$)", "", url.strip()))
    assert parts
    host = re.sub(r":(80|443)$", "", (parts[1] or parts[2] or "").lower())
    return Server(host, tuple(it for it in segments_of(parts[3]) if it not in (".", "..")))
