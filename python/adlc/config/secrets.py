"""Finding the secrets in settings. In a file that adlc writes, each becomes a `${NAME}`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from adlc.model.credentials import (
    Span,
    is_credential,
    is_issued,
    is_opaque,
    may_be_credential,
    replaced,
    spans_in_value,
    without_scheme,
)
from adlc.model.variables import REFERENCE, literal

_SHORTEST = 8


def decoyed(words: Sequence[str], env: Mapping[str, str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """With `{secret}` for each credential."""

    def changed(name: str, value: str) -> str:
        return replaced(value, _credentials(name, value), lambda _: "{secret}")

    return tuple(map(changed, _options(words), words)), {n: changed(n, v) for n, v in env.items()}


def secrets_in(words: Sequence[str], env: Mapping[str, str]) -> set[str]:
    """The real credentials that a server is given."""
    named = (*zip(_options(words), words, strict=True), *env.items())
    found = (value[start:end] for name, value in named for start, end in _credentials(name, value))
    return unmistakable(found)


def unmistakable(secrets: Iterable[str]) -> set[str]:
    """Those that can be taken out of any text, since they are no ordinary words."""
    return {secret for secret in secrets if len(secret) >= _SHORTEST * (1 + secret.isalpha())}


def _options(words: Sequence[str]) -> list[str]:
    """For each word, the option whose value it is."""
    pairs = zip(("", *words), words, strict=False)
    return [o if re.fullmatch(r"-[\w-]+", o) and not w.startswith("-") else "" for o, w in pairs]


def _credentials(name: str, value: str) -> list[Span]:
    """An id may look as random as a token, so that look is not enough after an option."""
    if is_credential(name, value) and not re.search(r"://|^[/~{]", value):
        return [(0, len(value))]
    if _is_login(name, value):
        return [(value.index(":") + 1, len(value))]
    is_variable = name[:1].isalpha() and is_opaque(value) and spans_in_value(f"{name}={value}")
    return [(0, len(value))] if is_issued(value) or is_variable else spans_in_value(value)


def _is_login(option: str, value: str) -> bool:
    """As curl takes one. Docker's `1000:1000` is none."""
    is_pair = re.fullmatch(r"[^:/]+:(?!\d+$|\{secret\}$).+", value)
    return option in ("-u", "--user") and is_pair is not None


def reference(secret: str, name: str) -> str:
    """`${name}`, unless another variable holds the secret now and so will later."""
    holders = sorted(key for key, value in os.environ.items() if value == secret)
    usable = [key for key in holders if key.isidentifier()]
    if usable and name not in usable:
        name = usable[0]
    return "${" + re.sub(r"\W", "_", name, flags=re.A) + "}"


def hide_header(name: str, value: str) -> str:
    start = without_scheme(value)
    if REFERENCE.fullmatch(value[start:]) or value.endswith("{secret}"):
        return literal(value)
    return value[:start] + reference(value[start:], f"ADLC_HEADER_{name.upper()}")


def hide_variable(name: str, value: str) -> str:
    """`value` as a reference if any of it is secret, or else as a literal."""
    holds_one = may_be_credential(name, value) or bool(spans_in_value(value))
    return reference(value, name) if holds_one else literal(value)


def hide_within(text: str, name: str) -> str:
    """`text` without the password of a URL, or the value of anything like `token=...`."""
    parts, done = [], 0
    for number, (start, end) in enumerate(spans_in_value(text), 1):
        variable = name if number == 1 else f"{name}_{number}"
        parts += [literal(text[done:start]), reference(text[start:end], variable)]
        done = end
    return "".join([*parts, literal(text[done:])])


def hide_in_command(words: Sequence[str]) -> list[str]:
    hidden = []
    for number, (option, word) in enumerate(zip(_options(words), words, strict=True)):
        name = f"ADLC_ARGUMENT_{number}"
        if number and (may_be_credential(option, word) or _is_login(option, word)):
            hidden.append(reference(word, name))
        else:
            hidden.append(hide_within(word, name))
    return hidden
