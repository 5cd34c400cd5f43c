"""Keeping secrets out of the files that adlc writes: each becomes a `${NAME}`."""

import os
import re
from collections.abc import Sequence

_NAME = re.compile(
    r"token(?!s|iz)|secret|passw|passphrase|credential|cookie|auth(?!or(?!iz))|apikey|signature|private"
    r"|(?<![a-z])(?:key|pass|pwd|pat|dsn|sig|session|jwt|bearer)(?![a-z])|(?-i:[a-z]Key)",
    re.I,
)
_IN_URL = re.compile(r"(?<=://)[^/:@\s]*+:(?P<secret>[^/\s]+)(?=@)")
# The value is only looked ahead at, since it may hold another assignment, as a URL's query does.
_ASSIGNED = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:\ *+=\ *+|:\ ++)(?:(?i:bearer|basic)\ )?
    (?=(?P<secret>'[^']{0,4096}+'|"[^"]{0,4096}+"|[^\s&;]{1,4096}+))""",
    re.X,
)
# A long run of mixed letters and digits, as most issued tokens have.
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z\d+]{20})\w[\w+.-]*+=*", re.A)
_URL_PART = re.compile(r"(?<=/)[^/?@\s]++")
_SCHEME = re.compile(r"(?:(?:bearer|basic|token) )?", re.I)
_HARMLESS = re.compile(r"|true|false|yes|no|on|off|none|[01]|\{\w+\}\S*|\$\{\w+\}", re.I)
_REFERENCE = re.compile(r"\$\{[A-Za-z_]\w*\}")


def is_secret(name: str, value: str) -> bool:
    """Whether a named value looks like a secret, by its name or by its shape."""
    if _HARMLESS.fullmatch(value):
        return False
    return bool(_NAME.search(name) or _OPAQUE.fullmatch(value[:4_096]))


def literal(text: str) -> str:
    """What `values.expanded` turns back into `text`."""
    return _REFERENCE.sub(r"$\g<0>", text)


def reference(secret: str, name: str) -> str:
    """`${name}`, unless another variable holds the secret now and so will later."""
    holders = sorted(key for key, value in os.environ.items() if value == secret)
    usable = [key for key in holders if _REFERENCE.fullmatch(f"${{{key}}}")]
    if usable and name not in usable:
        name = usable[0]
    return "${" + re.sub(r"\W", "_", name, flags=re.A) + "}"


def hide_header(name: str, value: str) -> str:
    scheme = _SCHEME.match(value)
    start = scheme.end() if scheme else 0
    if re.fullmatch(r"\$\{[\w:]+\}", value[start:]):
        return literal(value)
    return value[:start] + reference(value[start:], f"ADLC_HEADER_{name.upper()}")


def hide_variable(name: str, value: str) -> str:
    """`value` as a reference if any of it is secret, or else as a literal."""
    holds_one = is_secret(name, value) or bool(_spans(value))
    return reference(value, name) if holds_one else literal(value)


def hide_within(text: str, name: str) -> str:
    """`text` without the password of a URL, or the value of anything like `token=...`."""
    parts, done = [], 0
    for number, (start, end) in enumerate(_spans(text), 1):
        variable = name if number == 1 else f"{name}_{number}"
        parts += [literal(text[done:start]), reference(text[start:end], variable)]
        done = end
    return "".join([*parts, literal(text[done:])])


def hide_in_command(words: Sequence[str]) -> list[str]:
    hidden = []
    for number, (before, word) in enumerate(zip(("", *words), words, strict=False)):
        name = f"ADLC_ARGUMENT_{number}"
        is_value = re.fullmatch(r"-[\w-]+", before) and not word.startswith("-")
        if number and is_secret(before if is_value else "", word):
            hidden.append(reference(word, name))
        else:
            hidden.append(hide_within(word, name))
    return hidden


def _spans(text: str) -> list[tuple[int, int]]:
    found = [m.span("secret") for m in _IN_URL.finditer(text) if is_secret("pass", m["secret"])]
    found += [
        match.span("secret")
        for match in _ASSIGNED.finditer(text)
        if is_secret(match["name"], match["secret"])
    ]
    if re.match(r"https?://", text):
        found += [m.span() for m in _URL_PART.finditer(text) if is_secret("", m[0])]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start < spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans
