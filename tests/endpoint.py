"""An OpenAI-compatible endpoint on loopback, which answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def says(content):
    text = content if isinstance(content, str) else json.dumps(content)
    return 200, json.dumps({"choices": [{"message": {"content": text}}]})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**request, "headers": self.headers, "path": self.path})
        answer = self.server.answer(request)
        if answer == "hang":
            self.server.ended.wait()
        if answer in ("hang", "hang up"):
            return
        status, body, *headers = (200, "") if answer == "drip" else answer
        with suppress(OSError):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())
            while answer == "drip" and not self.server.ended.wait(0.02):
                self.wfile.write(b" ")

    def log_message(self, *_):
        pass


@contextmanager
def endpoint(*answers):
    """Gives each answer in turn, and the last for ever. One that is callable gets the request."""
    waiting = list(answers)

    def answer(request):
        given = waiting.pop(0) if waiting[1:] else waiting[0]
        return given(request) if callable(given) else given

    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.answer, server.requests, server.ended = answer, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
