"""A host for tests: it starts a command, and exchanges lines with it."""

import json
import subprocess
from itertools import count

from tests.support import ADLC

PROXY = [*ADLC, "proxy"]


def line(**fields):
    return json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"


def request(id, tool="t", **arguments):
    return line(id=id, method="tools/call", params={"name": tool, "arguments": arguments})


def ended_calls(checkout):
    return [(it.calls[0], it) for it in checkout.history() if it.ends_call]


class Host(subprocess.Popen):
    def __init__(self, words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__([*map(str, words)], **pipes, **options)
        self._ids = count(1)

    def send(self, data):
        self.stdin.write(data)
        self.stdin.flush()

    def ask(self, method, **params):
        self.send(line(id=next(self._ids), method=method, params=params))
        return json.loads(self.stdout.readline())["result"]

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def greet(self):
        info = {"name": "host", "version": "1"}
        return self.ask(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=info
        )

    def finish(self):
        """What it said on stderr."""
        return self.communicate(timeout=60)[1].decode()
