"""The HTTP headers that MCP derives from the messages that pass."""

import base64
import re
from collections.abc import Iterator, Mapping

from adlc.mcp import revisions
from adlc.mcp.transport import Message
from adlc.mcp.wire import encode, member
from adlc.model.errors import InputError
from adlc.model.text import printable

_PLAIN = re.compile(r"(?!=\?base64\?.*\?=$)(?! )[ -~]*(?<! )")
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)

_Mirror = tuple[str, tuple[str, ...]]


class Headers:
    def __init__(self) -> None:
        self.session: str | None = None
        self._revision: str | None = None
        self._mirrors: dict[str, list[_Mirror]] = {}

    def learn(self, request: Message, answer: Message) -> None:
        """Take the revision from the handshake, and mirrored arguments from the tool list."""
        if request["method"] == "initialize":
            revision = member(answer, "result", "protocolVersion")
            self._revision = revision if isinstance(revision, str) else None
            if self._revision is None and answer.get("error"):
                self.session = None
        elif request["method"] == "tools/list":
            tools = member(answer, "result", "tools")
            # Backwards, since the first of two tools with one name is the one that is used.
            for tool in reversed(tools) if isinstance(tools, list) else ():
                if isinstance(name := member(tool, "name"), str):
                    self._mirrors[name] = list(_mirrors(tool.get("inputSchema"), ()))

    def of(self, message: Message) -> dict[str, str]:
        params = message.get("params")
        if stateless := member(params, "_meta", revisions.VERSION_KEY):
            values = {"MCP-Protocol-Version": stateless, "Mcp-Method": message["method"]}
            if message["method"] == "tools/call":
                values["Mcp-Name"] = name = member(params, "name")
                for header, path in self._mirrors.get(name, ()):
                    values[f"Mcp-Param-{header}"] = member(params, "arguments", *path)
            elif message["method"] == "resources/read":
                values["Mcp-Name"] = member(params, "uri")
        else:
            values = {"MCP-Protocol-Version": self._revision, "Mcp-Session-Id": self.session}
        return {
            name: _spelled(value)
            for name, value in values.items()
            if isinstance(value, str | int | float)
        }


def checked(headers: Mapping[str, str]) -> dict[str, str]:
    """The user's own headers. An error never shows a value, which may be a secret."""
    for name, value in headers.items():
        if not (_TOKEN.fullmatch(name) and value.isascii() and value.strip().isprintable()):
            raise InputError(
                f"the header {printable(name, 80)} holds a character that HTTP forbids"
            )
    return {name: value.strip() for name, value in headers.items()}


def _mirrors(schema: object, path: tuple[str, ...]) -> Iterator[_Mirror]:
    """Each argument that `x-mcp-header` asks to see in a header too."""
    header = member(schema, "x-mcp-header")
    if path and isinstance(header, str) and _TOKEN.fullmatch(header):
        yield header, path
    if isinstance(properties := member(schema, "properties"), dict):
        for name, inner in properties.items():
            yield from _mirrors(inner, (*path, name))


def _spelled(value: str | float) -> str:
    text = value if isinstance(value, str) else encode(value).decode()
    if _PLAIN.fullmatch(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='surrogatepass')).decode()}?="
