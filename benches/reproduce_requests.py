"""The errors that adlc reports in API wrappers, shown again with nothing of adlc's in the way.

    unshare -rnm sh -c 'ip link set lo up; python -m benches.reproduce_requests'

Run benches/api_wrappers.py first. The namespace lets this file's listener play every host.
It sends each error's call by raw JSON-RPC, to a server whose API is a plain HTTPS listener.
"""

import http.server
import json
import os
import signal
import ssl
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benches import servers
from benches.api_wrappers import KEPT

Finding = dict[str, Any]


class Api(http.server.BaseHTTPRequestHandler):
    """Answers as the finding says, so that a chain of requests gets as far."""

    heard: list[str]
    answers: list[dict[str, Any]]

    def answer(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.heard.append(f"{self.command} {self.headers['host']}{self.path}")
        path = Path(self.path.partition("?")[0])
        fitting = (
            a for a in self.answers if a["method"] == self.command and path.match(a["route"])
        )
        usual = {"status": 200, "body": {"id": "1", "values": [], "results": []}}
        given = next(fitting, usual)
        body = json.dumps(given["body"]).encode()
        self.send_response(given["status"])
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serve(hosts: set[str]) -> Iterator[Path]:
    """Plays these hosts. Gives a temporary folder, which holds the certificate."""
    if Path("/proc/net/route").read_text().splitlines()[1:]:
        sys.exit("run this in a namespace with only loopback, as its first lines say")
    # A browser may still be writing there for a moment after its server is killed.
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with folder as made, _listener(hosts, Path(made)) as api:
        yield Path(made)
        api.shutdown()
        subprocess.run(["umount", "/etc/hosts"], check=True)


def _listener(hosts: set[str], folder: Path) -> http.server.HTTPServer:
    names = ",".join(f"DNS:{host}" for host in hosts)
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=api -addext subjectAltName={names}"
    files = ["-keyout", folder / "key.pem", "-out", folder / "cert.pem"]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(hosts)}\n")
    subprocess.run(["mount", "--bind", folder / "hosts", "/etc/hosts"], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    listener = http.server.ThreadingHTTPServer(("127.0.0.1", 443), Api)
    listener.socket = context.wrap_socket(listener.socket, server_side=True)
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    return listener


@contextmanager
def raw_client(
    words: Sequence[str], env: Mapping[str, str], folder: Path, workspace: Path
) -> Iterator[Callable[[str, Any], None]]:
    """Starts a server that trusts the listener in `folder`, and gives a function to call tools."""
    env = {key: value.replace("{secret}", "dummy") for key, value in env.items()}
    trust = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **env}
    env |= dict.fromkeys(trust, str(folder / "cert.pem"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    where = {"cwd": workspace, "env": env, "start_new_session": True}
    with subprocess.Popen(words, text=True, **where, **pipes) as process:

        def ask(method: str, **params: Any) -> None:
            message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            text = json.dumps(message).replace("{workspace}", str(workspace))
            print(text, file=process.stdin, flush=True)
            while json.loads(process.stdout.readline()).get("id") != 1:
                pass

        try:
            client = {"name": "plain", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
            print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=process.stdin)
            yield lambda tool, arguments: ask("tools/call", name=tool, arguments=arguments)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def reproduce(
    name: str, version: str | None, findings: list[Finding], folder: Path
) -> Counter[str]:
    words = servers.command(name, version)
    (workspace := folder / "workspace").mkdir()
    outcomes: Counter[str] = Counter()
    program = words[words.index("--") + 1 :]
    with raw_client(program, servers.SERVERS[name].env, folder, workspace) as call:
        for finding in findings:
            Api.heard, Api.answers = [], finding.get("answers", [])
            before = set(os.listdir(workspace))
            call(finding["tool"], finding["arguments"])
            if finding["check"] == "route_escape":
                is_same = has_same_route(finding)
            else:
                is_same = set(os.listdir(workspace)) != before
            outcomes[f"{finding['check']} {'reproduced' if is_same else 'NOT REPRODUCED'}"] += 1
            if not is_same:
                print(f"  {finding['tool']}({finding['argument']}): {Api.heard}")
    return outcomes


def has_same_route(finding: Finding) -> bool:
    """Whether the listener has heard the request that left its route."""
    sent = [" ".join(it.split()[:2]) for it in finding["sent"]]
    moved = [it for it in sent if "adlcmoved" in it] or sent[-1:]
    return bool({*map(_route, moved)} & {*map(_route, Api.heard)})


def _route(request: str) -> str:
    """Up to the word that was moved, since a time or a random id may follow."""
    return "".join(request.partition("adlcmoved")[:2])


if __name__ == "__main__":
    for path in sorted(KEPT.glob("*.json")):
        errors = [
            it for it in json.loads(path.read_text())["findings"] if it["severity"] == "error"
        ]
        hosts = {sent.split()[1].partition("/")[0] for it in errors for sent in it["sent"]}
        server, _, pinned = path.stem.partition("@")
        with serve(hosts or {"none"}) as folder:
            print(f"{path.stem}: {dict(reproduce(server, pinned or None, errors, folder))}")
