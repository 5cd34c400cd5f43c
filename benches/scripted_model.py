"""A model on loopback that makes the calls it is given, in OpenAI's or Gemini's protocol."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

# A tool, and its arguments or its raw input.
Step = tuple[str, dict[str, Any] | str]


class ScriptedModel(HTTPServer):
    """`results[n]` is all that the host sent back after step n."""

    def __init__(self, steps: Sequence[Step]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.results: list[str] = []
        self._steps = iter(steps)
        self._seen: int | None = None

    def next_step(self, conversation: list[Any]) -> Step | None:
        if self._seen is not None:
            self.results.append(json.dumps(conversation[self._seen :]))
        self._seen = len(conversation)
        return next(self._steps, None)


@contextmanager
def scripted(steps: Sequence[Step]) -> Iterator[ScriptedModel]:
    with ScriptedModel(steps) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/responses"):
            events = _openai(self.server.next_step(request["input"]), len(self.server.results))
        elif ":streamGenerateContent" in self.path:
            events = _gemini(self.server.next_step(request["contents"]))
        else:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {json.dumps(it)}\n\n" for it in events).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _openai(step: Step | None, number: int) -> list[dict[str, Any]]:
    item: dict[str, Any]
    if step is None:
        text = {"type": "output_text", "text": "Done."}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        item = {"call_id": f"call_{number}", "name": step[0]}
        if isinstance(step[1], str):
            item |= {"type": "custom_tool_call", "input": step[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step[1])}
    response = {"id": f"response_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def _gemini(step: Step | None) -> list[dict[str, Any]]:
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "Done."}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]
