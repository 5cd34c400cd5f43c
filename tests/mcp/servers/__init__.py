"""One small, correct file server (`write_note`, `read_note`) on several releases of each SDK.

Its root is its first argument, or else $ROOT. With $PORT it serves http://127.0.0.1:$PORT/mcp.
$JSON_REPLIES turns event streams off, and $STATELESS_ONLY makes `ts-2` refuse `initialize`.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from benches.servers import install
from tests.support import require

HERE = Path(__file__).parent

PYTHON = {
    "python-1.2": ["mcp==1.2.0", "pydantic<2.12"],
    "python-1.9": ["mcp==1.9.4", "pydantic<2.12"],
    "python-1.30": ["mcp==1.30.0"],
}
TYPESCRIPT = {
    "ts-1.0": ["@modelcontextprotocol/sdk@1.0.4"],
    "ts-1.10": ["@modelcontextprotocol/sdk@1.10.2"],
    "ts-1.32": ["@modelcontextprotocol/sdk@1.32.3"],
    "ts-2": ["@modelcontextprotocol/server@2.6.0", "@modelcontextprotocol/node@2.1.2", "zod@4"],
}


def notes_command(sdk="python-2"):
    """The command, without its root, for "python-2" (the installed SDK) or a key above."""
    if sdk not in TYPESCRIPT:
        python = sys.executable
        if sdk != "python-2":
            python = install("pypi", *PYTHON[sdk]) / "bin" / "python"
        return [str(python), str(HERE / "notes.py")]
    return on_typescript_sdk(HERE / "notes.mjs", sdk)


def on_typescript_sdk(original, sdk="ts-2"):
    require(shutil.which("npm"), "Node.js and npm")
    # Node finds packages from the script's own folder.
    script = install("npm", *TYPESCRIPT[sdk]) / original.name
    source = original.read_bytes()
    if not script.exists() or script.read_bytes() != source:
        with tempfile.NamedTemporaryFile(dir=script.parent, delete=False) as copy:
            copy.write(source)
        os.chmod(copy.name, 0o644)
        os.replace(copy.name, script)
    return ["node", str(script)]
