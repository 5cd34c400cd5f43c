"""The other end of the wire: real processes, and scripted servers on threads."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from adlc.mcp.client import Client
from adlc.mcp.http import HttpTransport
from adlc.mcp.stdio import StdioTransport
from adlc.mcp.transport import Unreachable

HELLO = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "mock", "version": "3"}}


def result(request, value):
    return {"jsonrpc": "2.0", "id": request["id"], "result": value}


def said(request, text):
    return result(request, {"content": [{"type": "text", "text": text}]})


def error(request, message, code=-32602, **more):
    body = {"code": code, "message": message, **more}
    return {"jsonrpc": "2.0", "id": request.get("id"), "error": body}


def hears_of_a_change(client):
    deadline = time.monotonic() + 20
    while not client.tools_changed and time.monotonic() < deadline:
        time.sleep(0.01)
    return client.tools_changed


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(command, over, **env):
    """Run a server, and yield a function that connects a new client to it."""
    if over == "http":
        env["PORT"] = str(free_port())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, env=os.environ | env, **pipes))
        stack.callback(process.kill)

        def connect(protocol=None):
            if over == "http":
                transport = HttpTransport(f"http://127.0.0.1:{env['PORT']}/mcp")
            else:
                transport = StdioTransport(process.stdout.fileno(), process.stdin.fileno())
            client = Client(stack.enter_context(closing(transport)), timeout=30)
            while True:
                try:
                    return client, client.connect(90, protocol=protocol)
                except Unreachable:
                    assert process.poll() is None, "the server died at the start"
                    time.sleep(0.05)

        connect.process = process
        yield connect


class Pipes:
    """A scripted stdio server's end of the pipes."""

    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def read(self):
        if not (line := self.reader.readline()):
            raise EOFError
        return json.loads(line)

    def write(self, *items):
        for item in items:
            self.writer.write(item if isinstance(item, bytes) else f"{json.dumps(item)}\n".encode())
        self.writer.flush()

    def greet(self):
        self.write(result(self.read(), HELLO))
        assert self.read()["method"] == "notifications/initialized"

    def idle(self):
        self.reader.read()


@contextmanager
def scripted(script, timeout=20):
    """Yield a client, and its transport, whose stdio server is `script(pipes)`."""
    (from_server, server_out), (server_in, to_server) = os.pipe(), os.pipe()
    failures = []

    def serve():
        try:
            with open(server_in, "rb") as reader, open(server_out, "wb") as writer:
                script(Pipes(reader, writer))
        except (EOFError, BrokenPipeError):
            pass
        except Exception as failure:
            failures.append(failure)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    transport = StdioTransport(from_server, to_server)
    try:
        yield Client(transport, timeout=timeout), transport
    finally:
        os.close(to_server)
        os.close(from_server)
        thread.join(20)
    assert not failures


@contextmanager
def greeted(script, timeout=20):
    """Yield a connected client whose server runs `script(pipes)` after the handshake."""
    with scripted(lambda pipes: (pipes.greet(), script(pipes)), timeout) as (client, _):
        client.connect(20)
        yield client


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.message = json.loads(body) if body else {}
        self.rpc = self.message.get("method")
        self.server.seen.append(self)
        with suppress(ConnectionError):
            if self.server.script(self) is not NotImplemented:
                return
            if self.rpc == "initialize":
                self.answer(200, result(self.message, HELLO), {"Mcp-Session-Id": "s1"})
            else:
                self.answer(202 if self.command == "POST" else 405)

    do_GET = do_POST = do_DELETE = do_OPTIONS = serve

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def stream(self, *items):
        self.answer(200, b"", {"Content-Type": "text/event-stream; charset=utf-8"})
        self.events(*items)

    def events(self, *items):
        for item in items:
            event = item if isinstance(item, bytes) else f"data: {json.dumps(item)}\n\n".encode()
            self.wfile.write(event)

    def log_message(self, *_):
        pass


@contextmanager
def web_server(script=lambda request: NotImplemented):
    """Serve `script(request)` on loopback. Where it gives NotImplemented, behave plainly."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.seen = script, []
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
