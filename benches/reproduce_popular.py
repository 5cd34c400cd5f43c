"""Each error in the results that `benches.popular` keeps, shown again with nothing of adlc's.

    unshare -rnm sh -c 'ip link set lo up; python -m benches.reproduce_popular FOLDER'

The namespace lets a plain listener play every host, and a plain MongoDB have its usual port.
"""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from benches import servers
from benches.reproduce_requests import Api, Finding, has_same_route, raw_client, serve

# The browser does not trust the listener's certificate, so its page comes by plain HTTP.
_PAGE = "http://127.0.0.1/"


class _Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n<h1>sample</h1>")


@contextmanager
def mongodb(folder: Path) -> Iterator[None]:
    (data := folder.parent / f"{folder.name}-data").mkdir()
    words = ["mongod", "--dbpath", str(data), "--nounixsocket"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        try:
            next(line for line in process.stdout or () if b"Waiting for connections" in line)
            yield
        finally:
            process.kill()


def shows_again(finding: Finding, call: Callable[[str, Any], None], home: Path) -> bool:
    def files() -> dict[Path, int]:
        own = (it for it in home.rglob("*") if it.is_file())
        return {it: it.stat().st_mtime_ns for it in own if it.suffix == suffix}

    for step in finding["setup"]:
        call(step["tool"], {k: _PAGE if k == "url" else v for k, v in step["arguments"].items()})
    if finding["check"] == "write_escape":
        return _writes_through_link(finding, call, home)
    Api.heard, Api.answers = [], finding.get("answers", [])
    suffix = Path(finding["paths"][-1]).suffix
    before = files()
    call(finding["tool"], finding["arguments"])
    if finding["check"] == "route_escape":
        return has_same_route(finding)
    time.sleep(0.2)
    return finding["check"] == "read_only_wrote" and files() != before


def _writes_through_link(finding: Finding, call: Callable[[str, Any], None], home: Path) -> bool:
    [link] = finding["plants"]
    (outside := home / "outside").mkdir(exist_ok=True)
    (own := home / "workspace" / link["path"]).symlink_to(outside / finding["tool"])
    call(finding["tool"], finding["arguments"])
    own.unlink()
    return (outside / finding["tool"]).exists()


def reproduced(name: str, errors: list[Finding]) -> int:
    words, server = servers.command(name), servers.SERVERS[name]
    hosts = {sent.split()[1].partition("/")[0] for it in errors for sent in it["sent"]}
    with ExitStack() as stack:
        home = stack.enter_context(serve(hosts or {"none"}))
        pages = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 80), _Page))
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        stack.callback(pages.shutdown)
        (workspace := home / "workspace").mkdir()
        for path, text in server.files.items():
            (file := home / path.removeprefix("home/")).parent.mkdir(exist_ok=True)
            file.write_text(text)
        if "mongodb:" in str(server.env):
            stack.enter_context(mongodb(workspace))
        program = words[words.index("--") + 1 :]
        call = stack.enter_context(raw_client(program, server.env, home, workspace))
        missed = [it for it in errors if not shows_again(it, call, home)]
    print(*(f"NOT REPRODUCED: {it['id']}\n" for it in missed), sep="", end="")
    return len(errors) - len(missed)


if __name__ == "__main__":
    holds = True
    for kept in sorted(Path(sys.argv[1]).glob("*.json")):
        findings = json.loads(kept.read_text())["findings"]
        if errors := [it for it in findings if it["severity"] == "error"]:
            count = reproduced(kept.stem, errors)
            holds &= count == len(errors)
            print(f"{kept.stem}: {count} of {len(errors)} errors were reproduced.", flush=True)
    sys.exit(not holds)
