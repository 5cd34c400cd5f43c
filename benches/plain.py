"""A server spoken to in raw JSON-RPC, as from a shell, with nothing of adlc's in between."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from benches import servers

Result = dict[str, Any]


class Plain:
    """Started in its workspace, behind the words of `wrapper`, with `more` variables."""

    def __init__(
        self, server: str, workspace: Path, wrapper: Sequence[str] = (), **more: str
    ) -> None:
        words = [word.replace("{workspace}", str(workspace)) for word in servers.command(server)]
        start = words.index("--")
        env = dict(word.split("=", 1) for word in words[1:start:2])
        self.process = subprocess.Popen(
            [*wrapper, *words[start + 1 :]],
            cwd=workspace,
            env={**os.environ, **env, **more, "PWD": str(workspace)},
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        client = {"name": "plain", "version": "1"}
        greeting = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self._send({"id": 0, "method": "initialize", "params": greeting})
        self.process.stdout.readline()
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)

    def call(self, tool: str, arguments: Any) -> Result:
        return self.together([(tool, arguments)])[0]

    def together(self, calls: Sequence[tuple[str, Any]], pause: float = 0) -> list[Result]:
        """With `pause` seconds between them. A server that dies gives an error."""
        params = ({"name": tool, "arguments": arguments} for tool, arguments in calls)
        for number, each in enumerate(params):
            time.sleep(pause)
            self._send({"id": number, "method": "tools/call", "params": each})
        answers: dict[int, Result] = {}
        while len(answers) < len(calls) and (line := self.process.stdout.readline()):
            if "method" not in (message := json.loads(line)):
                answers[message["id"]] = message.get("result", {"isError": True})
        return [answers.get(number, {"isError": True}) for number in range(len(calls))]

    def _send(self, message: Any) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
