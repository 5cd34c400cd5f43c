"""Asking an OpenAI-compatible endpoint for one answer, within a time limit."""

import json
import os
import time
from collections.abc import Iterator
from typing import Any

import httpx

from adlc.model.errors import AdlcError, InputError
from adlc.model.text import printable
from adlc.probes.http_fetch import client_for, parsed_url

KEY_VARIABLE = "ADLC_MODEL_API_KEY"
MAX_BYTES = 2**20
MAX_TOKENS = 400
PAUSES = (0.5, 2.0, 8.0)
"""The seconds before each retry, unless the endpoint names its own."""

_ROUTE = "/chat/completions"
_NOT_UNDERSTOOD = (400, 422)


class ModelError(AdlcError):
    """The endpoint gave no answer."""


class Endpoint:
    """`timeout` bounds one answer, with its retries."""

    def __init__(self, url: str, name: str | None, timeout: float) -> None:
        base = parsed_url(url)
        if base.scheme not in ("http", "https") or not base.host:
            raise InputError("the model's URL must be like http://127.0.0.1:8080/v1")
        self._url = base.copy_with(path=base.path.rstrip("/").removesuffix(_ROUTE) + _ROUTE)
        self._name, self._timeout = name, timeout
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} must be one line of ASCII")
        given = (self._key, base.password, *base.params.values())
        # A shorter one, such as the placeholder that a local server takes, turns up by chance.
        self._secrets = [secret for secret in given if len(secret) >= 8]

    def ask(self, messages: list[dict[str, str]], schema: dict[str, Any], seed: int) -> str:
        """The text of the answer, which is meant to follow `schema`, and need not."""
        deadline = time.monotonic() + self._timeout
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        with client_for(self._url, headers=headers) as client:
            for options in _dialects(schema, seed):
                named = {"model": self._name} if self._name else {}
                request = json.dumps({**named, "messages": messages, **options})
                status, body = self._with_retries(client, request, deadline)
                if status not in _NOT_UNDERSTOOD:
                    break
        if status in (401, 403):
            # Such a body often quotes part of the key.
            raise self._failure(f"status {status}; is {KEY_VARIABLE} set to a valid key?")
        if status != 200:
            raise self._failure(f"status {status}: {body.decode(errors='replace')}")
        try:
            content = json.loads(body)["choices"][0]["message"].get("content")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self._failure("the answer is not a chat completion") from None
        return content if isinstance(content, str) else ""

    def holds_secret(self, text: str) -> bool:
        return self._redacted(text) != text

    def _with_retries(
        self, client: httpx.Client, request: str, deadline: float
    ) -> tuple[int, bytes]:
        pauses = iter(PAUSES)
        while True:
            response, body = self._post(client, request, deadline)
            pause, asked = next(pauses, None), response.headers.get("Retry-After", "")
            if pause is None or not (response.status_code == 429 or response.is_server_error):
                return response.status_code, body
            pause = float(asked) if asked.isdecimal() else pause
            if time.monotonic() + pause >= deadline:
                return response.status_code, body
            time.sleep(pause)

    def _post(
        self, client: httpx.Client, request: str, deadline: float
    ) -> tuple[httpx.Response, bytes]:
        body = bytearray()
        try:
            with client.stream(
                "POST",
                self._url,
                content=request,
                headers={"Content-Type": "application/json"},
                timeout=max(deadline - time.monotonic(), 0.001),
            ) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_BYTES:
                        raise self._failure(f"the answer is larger than {MAX_BYTES >> 20} MiB")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise self._failure(f"no whole answer within {self._timeout:g} s") from None
        except httpx.HTTPError as error:
            raise self._failure(str(error) or type(error).__name__) from None
        return response, bytes(body)

    def _failure(self, cause: str) -> ModelError:
        where = f"{self._url.scheme}://{self._url.netloc.decode()}{self._url.path}"
        text = self._redacted(f"the model at {where} could not be asked: {cause}")
        return ModelError(printable(" ".join(text.split()), 400))

    def _redacted(self, text: str) -> str:
        for secret in self._secrets:
            for form in (secret, json.dumps(secret)[1:-1]):
                text = text.replace(form, "***")
        return text


def _dialects(schema: dict[str, Any], seed: int) -> Iterator[dict[str, Any]]:
    """Ways to ask, for as long as the endpoint says that it does not understand."""
    constrained = {"type": "json_schema", "json_schema": {"name": "arguments", "schema": schema}}
    sampling = {"max_tokens": MAX_TOKENS, "temperature": 0.8, "seed": seed}
    yield {"response_format": constrained, **sampling}
    # Some models take no sampling options, and some servers only a part of JSON Schema.
    yield {"response_format": constrained}
    yield {"response_format": {"type": "json_object"}, **sampling}
    yield {"response_format": {"type": "json_object"}}
