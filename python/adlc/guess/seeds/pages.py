"""The values that lead a call to the parts of the stand-in's page."""

import re
from typing import Any

from adlc.api import site
from adlc.guess.tool import ToolProfile, singular
from adlc.mcp.schema import Node
from adlc.model.pointer import Pointer, key_of, words

_PARTS = (
    ({"select", "option", "dropdown"}, site.CHOICE),
    ({"upload"}, site.UPLOAD),
    ({"click", "submit", "tap"}, site.BUTTON),
)
_SCRIPTS = ["() => document.title", "document.title", "return document.title", "() => 1"]
_WINDOW = 800
_GOES = {"navigate", "goto", "go", "visit", "browse"}


def may_open_page(tool: ToolProfile) -> bool:
    return bool(_GOES & {*words(tool.name)}) and "url" in tool.argument_names


def page_values(pointer: Pointer, node: Node, tool: ToolProfile) -> list[Any]:
    """Once a browser shows the page. Any other selector may make it wait for an element."""
    named = {*map(singular, words(key_of(pointer)))}
    if node["type"] != "string":
        return [_WINDOW] if named & {"width", "height"} else []
    about = node.get("description", "")[:200]
    if named & {"selector", "css", "locator"} or re.search(r"(?i)\b(selector|locator)", about):
        if named & {"end", "to"}:
            return [site.LINK]
        return [*(part for signs, part in _PARTS if signs & {*words(tool.name)}), site.FIELD]
    if named & {"function", "script", "code", "expression", "javascript", "js"}:
        return _SCRIPTS
    return ["a"] if named == {"key"} else []
