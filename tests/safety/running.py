"""Small servers that are written on the spot, a mock API, and the real command line."""

import json
import os
import shutil
import sys
import textwrap
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.engine.running import SERVERS, WITHOUT
from tests.support import run_adlc

START = """\
import gzip, json, os, socket, subprocess, sys, tempfile, urllib.request
from kit import *

def send(url, method="GET", data=None, **headers):
    request = urllib.request.Request(url, data, headers, method=method)
    return urllib.request.urlopen(request).read().decode()

"""


def server(folder, code, name="server.py"):
    """Writes it, and gives its command."""
    shutil.copy(SERVERS / "kit.py", folder)
    (folder / name).write_text(f"{START}{textwrap.dedent(code)}\nserve()\n")
    return [sys.executable, "-S", name, "{workspace}"]


def adlc(folder, *words, **variables):
    return run_adlc(*words, cwd=folder, env={**os.environ, **variables})


def run_test(folder, *words, to="result.json", **variables):
    """`adlc test`: how it ended, and its result."""
    done = adlc(folder, "test", "--settle=50ms", WITHOUT, "--json", to, *words, **variables)
    assert (folder / to).exists(), done.stderr
    return done, json.loads((folder / to).read_text())


def checks(result):
    return {it["check"] for it in result["findings"] if not it["accepted"]}


@contextmanager
def mock_api():
    """It holds /items 1 to 3, and POST /reset puts them back. `seen` lists what it was sent."""
    items, seen = {1, 2, 3}, []

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            seen.append(f"{self.command} {self.path}")
            if self.path == "/reset":
                items.update({1, 2, 3})
            elif self.command == "DELETE":
                items.difference_update(it for it in [*items] if self.path == f"/items/{it}")
            body = json.dumps([{"id": it} for it in sorted(items)]).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_DELETE = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as api:
        api.items, api.seen, api.host = items, seen, f"127.0.0.1:{api.server_port}"
        threading.Thread(target=api.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
