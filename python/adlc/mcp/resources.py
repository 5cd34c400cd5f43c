"""A server's resources, as read-only tools whose arguments are the variables of a URI template."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from adlc.mcp.messages import Tool
from adlc.mcp.wire import member
from adlc.model.result import RESOURCE

MAX_TEMPLATES = 50
MAX_DERIVED = 8
_MAX_URI = 500
_EXPRESSION = re.compile(r"\{([+#./;?&]?)([^{}]*)\}")
_VARIABLE = re.compile(r"([\w.%-]+)(?::\d+|\*)?")


def as_tools(templates: Iterable[Any], listed: Iterable[Any], workspace: str) -> list[Tool]:
    """A listed resource that no template covers stands for all that differ in its last part."""
    uris = [uri for it in listed if _is_short(uri := member(it, "uri")) and "{" not in uri]
    named = ((member(it, "uriTemplate"), member(it, "description")) for it in templates)
    found = {
        template: about if isinstance(about, str) else ""
        for template, about in named
        if _is_short(template) and _variables(template)
    }
    found = dict([*found.items()][:MAX_TEMPLATES])
    starts = tuple(template.partition("{")[0] for template in found)
    others = (_derived(uri, workspace) for uri in uris if not uri.startswith(starts))
    found |= dict.fromkeys([*dict.fromkeys(others)][:MAX_DERIVED], "")
    return [_tool(template, about, uris, workspace) for template, about in found.items()]


def uris_of(name: str, arguments: object) -> list[str]:
    """As RFC 6570 fills the template, and then with nothing encoded, as a caller may."""
    given = arguments if isinstance(arguments, Mapping) else {}
    template = name.removeprefix(RESOURCE)
    return list(dict.fromkeys(_filled(template, given, is_raw) for is_raw in (False, True)))


def _is_short(text: Any) -> bool:
    return isinstance(text, str) and 0 < len(text) <= _MAX_URI


def _variables(template: str) -> dict[str, str]:
    """Each with its operator."""
    expressions = _EXPRESSION.findall(template)
    return {name: sign for sign, names in expressions for name in _VARIABLE.findall(names)}


def _derived(uri: str, workspace: str) -> str:
    if workspace in uri or uri.startswith("file:///"):
        return (uri.partition(workspace)[0] if workspace in uri else "file://") + "{+path}"
    start = re.match(r"[^:]*:/*", uri)
    if re.search(r"\.\w{1,8}$", uri) and start and not uri.startswith("http"):
        return start[0] + "{+path}"
    return uri[: max(uri.rfind("/"), uri.find(":")) + 1] + "{name}"


def _tool(template: str, about: str, uris: list[str], workspace: str) -> Tool:
    variables, start = _variables(template), template.partition("{")[0]
    properties: dict[str, Any] = {name: {"type": "string"} for name in variables}
    first, after = next(iter(properties)), _EXPRESSION.split(template, 1)[-1].partition("{")[0]
    rests = (uri[len(start) :] for uri in uris if uri.startswith(start) and workspace not in uri)
    properties[first]["examples"] = [it.partition(after)[0] if after else it for it in rests][:2]
    if re.fullmatch("file:/*", start):
        properties[first]["description"] = "Absolute path"
    required = [name for name, sign in variables.items() if sign not in ("?", "&")]
    schema = {"type": "object", "properties": properties, "required": required}
    hints = {"readOnlyHint": True, **({"openWorldHint": True} if start[:4] == "http" else {})}
    return Tool(RESOURCE + template, about, schema, hints)


def _filled(template: str, arguments: Mapping[str, Any], is_raw: bool) -> str:
    def expand(found: re.Match[str]) -> str:
        sign, safe = found[1], ":/?#[]@!$&'()*+,;=%" if found[1] in ("+", "#") else ""
        texts = {n: str(arguments[n]) for n in _VARIABLE.findall(found[2]) if n in arguments}
        if template[: found.start()].endswith(":///"):
            texts = {name: text.removeprefix("/") for name, text in texts.items()}
        if not is_raw:
            texts = {n: quote(text, safe, errors="replace") for n, text in texts.items()}
        if sign and sign in "?&;":
            parts = [f"{name}={text}" for name, text in texts.items()]
            return sign + (";" if sign == ";" else "&").join(parts) if parts else ""
        start = sign.replace("+", "") if texts else ""
        return start + (sign if sign in (".", "/") else ",").join(texts.values())

    return _EXPRESSION.sub(expand, template)
