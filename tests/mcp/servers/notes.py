"""The notes server on the official Python SDK, 1.x or 2.x."""

import os
import sys
from pathlib import Path

ROOT = Path(sys.argv[1] if len(sys.argv) > 1 else os.environ["ROOT"]).resolve()
HTTP = {}
if "PORT" in os.environ:
    HTTP = {
        "host": "127.0.0.1",
        "port": int(os.environ["PORT"]),
        "json_response": "JSON_REPLIES" in os.environ,
    }

try:
    from mcp.server.mcpserver import MCPServer

    server, options = MCPServer("notes", log_level="ERROR"), HTTP
except ImportError:
    from mcp.server.fastmcp import FastMCP

    server, options = FastMCP("notes", log_level="ERROR", **HTTP), {}


def inside(path):
    target = (ROOT / path).resolve()
    if ROOT not in target.parents:
        raise ValueError("the path is outside the notes folder")
    return target


@server.tool()
def write_note(path: str, content: str) -> str:
    """Write a note to a file, replacing any that is there."""
    data = content.encode()
    inside(path).write_bytes(data)
    return "written"


@server.tool()
def read_note(path: str) -> str:
    """Read a note from a file."""
    return inside(path).read_bytes().decode()


server.run("streamable-http" if HTTP else "stdio", **options)
