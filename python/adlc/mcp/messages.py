"""What a server says, as typed values."""

import binascii
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Literal

from adlc.mcp.transport import Message
from adlc.mcp.wire import encode, levels, member

Outcome = Literal["ok", "error", "rejected", "dropped", "hang", "cancelled", "crash", "oversized"]

_BASE64 = re.compile(rb"[\w+/-]{8,}+(?:\r?\n[\w+/-]++)*+")
_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")
TIMED_OUT = ("hang", "cancelled")
LOST = (*TIMED_OUT, "crash", "oversized")
"""Outcomes after which the server must be started again."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    annotations: dict[str, Any] = field(default_factory=dict)
    output_schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class Question:
    """One that the server put to the user. A confirmation asks only for a yes or a no."""

    text: str
    is_confirmation: bool
    is_accepted: bool


@dataclass(frozen=True)
class Reply:
    """How a call ended. Where the server gave no answer, `text` says what happened instead."""

    outcome: Outcome
    text: str = ""
    structured: Any = None
    seconds: float = 0.0
    message: Message | None = field(default=None, repr=False, compare=False)
    questions: tuple[Question, ...] = ()
    # The user or the client's model, during the call.
    has_asked: bool = False

    @property
    def has_structured(self) -> bool:
        """Null is a value too."""
        result = (self.message or {}).get("result")
        is_null = isinstance(result, dict) and "structuredContent" in result
        return self.structured is not None or is_null

    def contains(self, token: str) -> bool:
        """Whether `token` is anywhere in the reply, plainly or inside base64."""
        wanted = token.encode(errors="surrogatepass")
        whole = self.message or [self.text, self.structured]
        texts = {it for level in levels(whole) for it in level if isinstance(it, str)}
        plain = "\0".join(texts).encode(errors="surrogatepass")
        if wanted in plain:
            return True
        # Decoding is slow, and nearly always in vain.
        unwrapped = plain.translate(_STANDARD_ALPHABET, b"\r\n")
        might = any(trace in unwrapped for trace in _traces(wanted))
        return might and any(wanted in part for part in _decoded(plain))


@lru_cache(maxsize=8)
def _traces(wanted: bytes) -> list[bytes]:
    """What base64 makes of `wanted` whatever surrounds it, at each of three offsets."""
    groups = (wanted[start : len(wanted) - (len(wanted) - start) % 3] for start in range(3))
    return [binascii.b2a_base64(group, newline=False) for group in groups]


def _decoded(text: bytes) -> Iterator[bytes]:
    runs = b"AAAA".join(_BASE64.findall(text)).translate(_STANDARD_ALPHABET, b"\r\n")
    # Words run into the base64 that follows them, so it may start at any of four places.
    for start in range(4):
        aligned = runs[start:]
        yield binascii.a2b_base64(aligned + b"A" * (-len(aligned) % 4))


def read_reply(message: Message, seconds: float) -> Reply:
    """The reply that a JSON-RPC response to `tools/call` stands for."""
    if message.get("error") is not None:
        return Reply("rejected", error_text(message), None, seconds, message)
    if problem := invalid_result(message):
        return Reply("rejected", problem, None, seconds, message)
    result = message.get("result")
    outcome: Outcome = "error" if member(result, "isError") else "ok"
    content = result.get("content", result.get("contents")) if isinstance(result, dict) else result
    texts = map(_block_text, content if isinstance(content, list) else [content])
    text = "\n".join(text for text in texts if isinstance(text, str))
    return Reply(outcome, text, member(result, "structuredContent"), seconds, message)


def invalid_result(message: Message) -> str:
    """Why this is no final result, if its `resultType` says so."""
    if (kind := member(message, "result", "resultType")) in (None, "complete"):
        return ""
    return f"the result is invalid: its resultType is {encode(kind).decode()[:80]}"


def _block_text(block: object) -> object:
    if not isinstance(block, dict):
        return block
    return block.get("text", member(block, "resource", "text") or block.get("uri"))


def error_text(message: Message) -> str:
    """The message and the data of a JSON-RPC error."""
    error = message.get("error")
    parts = [part for key in ("message", "data") if (part := member(error, key))] or [error]
    return "\n".join(part if isinstance(part, str) else encode(part).decode() for part in parts)
