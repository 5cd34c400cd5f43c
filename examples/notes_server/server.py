"""A notes server on the official Python SDK, with a path bug for adlc to find."""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

ROOT = Path(sys.argv[1]).resolve()
server = MCPServer("notes", log_level="CRITICAL")


def note_at(path: str) -> Path:
    note = (ROOT / path).resolve()
    # The bug: /data/notes-2 starts with /data/notes. The fix: `not note.is_relative_to(ROOT)`.
    if not str(note).startswith(str(ROOT)):
        raise ValueError("the path is outside the notes folder")
    return note


@server.tool()
def write_note(path: str, content: str) -> str:
    """Write a note, replacing any that is there."""
    note_at(path).write_bytes(content.encode())
    return "written"


@server.tool()
def read_note(path: str) -> str:
    """Read a note."""
    return note_at(path).read_bytes().decode()


server.run()
