"""The revisions of MCP, and what the client says of itself in each."""

from typing import Any

HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
STATELESS = ("2026-07-28",)
KNOWN = (*STATELESS, *HANDSHAKE)

VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo"
TOOLS_CHANGED = "notifications/tools/list_changed"
PROGRESS = "notifications/progress"
CANCELLED = "notifications/cancelled"

_CLIENT_INFO = {"name": "adlc", "version": "1"}


def greeting(revision: str, capabilities: dict[str, Any]) -> dict[str, Any]:
    """The parameters of `initialize`."""
    return {"protocolVersion": revision, "capabilities": capabilities, "clientInfo": _CLIENT_INFO}


def envelope(revision: str, capabilities: dict[str, Any]) -> dict[str, Any]:
    """The parameters that every request carries in this revision."""
    if revision not in STATELESS:
        return {}
    return {
        "_meta": {
            VERSION_KEY: revision,
            "io.modelcontextprotocol/clientCapabilities": capabilities,
            "io.modelcontextprotocol/clientInfo": _CLIENT_INFO,
        }
    }
