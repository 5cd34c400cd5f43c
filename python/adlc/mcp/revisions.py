"""The revisions of MCP, and what the client says of itself in each."""

from typing import Any

HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS = ("2026-07-28",)

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
TOOLS_CHANGED = "notifications/tools/list_changed"

_CLIENT_INFO = {"name": "adlc", "version": "1"}


def greeting(revision: str) -> dict[str, Any]:
    """The parameters of `initialize`."""
    return {"protocolVersion": revision, "capabilities": {}, "clientInfo": _CLIENT_INFO}


def envelope(revision: str) -> dict[str, Any]:
    """The parameters that every request carries in this revision."""
    if revision not in STATELESS:
        return {}
    return {
        "_meta": {
            VERSION_KEY: revision,
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": _CLIENT_INFO,
        }
    }
