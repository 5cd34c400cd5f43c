"""How long the filesystem server takes to test, against a bare client that only lists its tools.

python -m benches.overhead
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time

from benches import servers

_ROUNDS = 5
# The real command line, with a tally of the time that each call waits for its reply.
_TIMED = """
import atexit, sys, time
from adlc.cli.main import main
from adlc.mcp.client import Client
waits, call = [], Client.call
def timed(*arguments):
    wall, own = time.perf_counter(), time.thread_time()
    reply = call(*arguments)
    waits.append(time.perf_counter() - wall - (time.thread_time() - own))
    return reply
Client.call = timed
atexit.register(lambda: print(sum(waits), file=sys.stderr))
main()
"""


def bare(command: list[str]) -> float:
    client = {"name": "bare", "version": "1"}
    greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = (
        {"id": 1, "method": "initialize", "params": greeting},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    )
    start = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            if "id" in message:
                assert "result" in json.loads(server.stdout.readline())
        seconds = time.perf_counter() - start
        server.kill()
    return seconds


def whole(words: list[str], folder: str) -> tuple[float, float]:
    start = time.perf_counter()
    command = [sys.executable, "-c", _TIMED, "test", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, float(done.stderr.split()[-1])


if __name__ == "__main__":
    words = servers.command("filesystem")
    with tempfile.TemporaryDirectory() as folder:
        plain = [word.replace("{workspace}", folder) for word in words[1:]]
        rounds = [(bare(plain), *whole(words, folder)) for _ in range(_ROUNDS)]
    start, total, calls = map(statistics.median, zip(*rounds, strict=True))
    print(f"bare client {start:.2f} s; adlc test {total:.2f} s, of which {calls:.2f} s in calls")
    print(f"the rest is {(total - calls) / start:.1f} times the bare client")
