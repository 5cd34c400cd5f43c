"""The processor time that a stdio call costs adlc's client, and the official Python SDK's.

python -m benches.client
"""

import asyncio
import subprocess
import sys
import time

import mcp

from adlc.mcp.client import Client
from adlc.mcp.stdio import StdioTransport

CALLS = 2_000
ARGUMENTS = {"path": "notes/today.txt", "content": "hello"}

# One result that serves for the handshake, the tool list and every call.
SERVER = """
import json, sys
result = {
    "protocolVersion": "2025-11-25", "capabilities": {"tools": {}},
    "serverInfo": {"name": "bare", "version": "1"},
    "tools": [{"name": "write", "inputSchema": {"type": "object"}}],
    "content": [{"type": "text", "text": "written"}],
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def ours() -> float:
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", SERVER], stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        client = Client(StdioTransport(server.stdout.fileno(), server.stdin.fileno()), timeout=10)
        client.connect(10)
        started = time.process_time()
        for _ in range(CALLS):
            assert client.call("write", ARGUMENTS).outcome == "ok"
        return (time.process_time() - started) / CALLS


async def theirs() -> float:
    server = mcp.StdioServerParameters(command=sys.executable, args=["-c", SERVER])
    async with mcp.stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        await session.list_tools()
        started = time.process_time()
        for _ in range(CALLS):
            assert not (await session.call_tool("write", ARGUMENTS)).is_error
        return (time.process_time() - started) / CALLS


if __name__ == "__main__":
    adlc, sdk = ours(), asyncio.run(theirs())
    print(f"a call: adlc {adlc * 1e6:.0f} us, the SDK {sdk * 1e6:.0f} us, {sdk / adlc:.1f} times")
