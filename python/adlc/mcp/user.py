"""What the client answers for its user: forms to fill in, a root folder, and a model's text.

A form is accepted only as often as the working call asked. So a server that asks before it leaves
the workspace gets a no.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from adlc.mcp.forms import filled_form, is_confirmation
from adlc.mcp.messages import Question
from adlc.mcp.wire import member
from adlc.model.names import WORD

MAX_QUESTIONS = 10
"""Those of one call that are kept."""

_SAMPLED = {
    "role": "assistant",
    "content": {"type": "text", "text": WORD},
    "model": "adlc",
    "stopReason": "endTurn",
}


class User:
    """`on_root` is called whenever the server asks for the `root`."""

    def __init__(
        self, root: Path | None = None, on_root: Callable[[], object] | None = None
    ) -> None:
        self._root, self._on_root = root, on_root
        self._accepts = self.samples = 0
        self.questions: list[Question] = []

    @property
    def capabilities(self) -> dict[str, Any]:
        roots: dict[str, Any] = {"roots": {}} if self._root else {}
        return {"elicitation": {"form": {}}, "sampling": {}, **roots}

    def expect(self, accepts: int) -> None:
        """For the next call: accept this many questions, and decline any more."""
        self._accepts, self.questions = accepts, []

    def answer(self, request: object) -> dict[str, Any] | None:
        """None for a method that a client does not have."""
        match member(request, "method"):
            case "ping":
                return {}
            case "sampling/createMessage":
                self.samples += 1
                return _SAMPLED
            case "roots/list":
                return {"roots": self._roots()}
            case "elicitation/create":
                return self._elicited(member(request, "params"))
        return None

    def _roots(self) -> list[dict[str, str]]:
        if self._root is None:
            return []
        if self._on_root:
            self._on_root()
        return [{"uri": self._root.as_uri(), "name": self._root.name}]

    def _elicited(self, params: object) -> dict[str, Any]:
        if member(params, "mode") == "url":
            # To accept is to say that the page was opened.
            return {"action": "decline"}
        form, is_accepted = member(params, "requestedSchema"), self._accepts > 0
        if len(self.questions) < MAX_QUESTIONS:
            text = str(member(params, "message") or "")[:1_000]
            self.questions.append(Question(text, is_confirmation(form), is_accepted))
        if not is_accepted:
            return {"action": "decline"}
        self._accepts -= 1
        return {"action": "accept", "content": filled_form(form)}
