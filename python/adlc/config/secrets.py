"""Finding the secrets in settings. In a file that adlc writes, each becomes a `${NAME}`."""

import os
import re
from collections.abc import Mapping, Sequence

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
_HARMLESS = re.compile(
    r"|true|false|yes|no|on|off|none|[01]|\{\w+\}\S*|\$\{\w+\}|(\w+ )?[\w.-]*\{secret\}", re.I
)
_IN_JSON = re.compile(r'"(?P<name>[\w.-]{1,100})": ?"(?P<secret>[^"]{1,4096})"')
_PREFIX = re.compile(r"(?:(?i:bearer|token) )?(?:(?:[a-z]{2,7}[-_]){1,2}(?=\S{12}))?")
_ABOUT_ONE = re.compile(
    r"(?i)[-_](mode|type|method|scheme|header|name|url|file|path|dir|scopes?|host|domain|region"
    r"|user|username|email)$"
)
_OF_A_LAUNCHER = re.compile(r"(?i)(npm|uv|pip|yarn|node)_")
_SHORTEST = 8
_REFERENCE = re.compile(r"\$\{[A-Za-z_]\w*\}")


def is_secret(name: str, value: str) -> bool:
    """Whether a named value looks like a secret, by its name or by its shape."""
    if _HARMLESS.fullmatch(value):
        return False
    return bool(_NAME.search(name) or _OPAQUE.fullmatch(value[:4_096]))


def decoyed(words: Sequence[str], env: Mapping[str, str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """With `{secret}` for each credential. A prefix such as `ghp_` stays, as servers check it."""

    def changed(name: str, value: str) -> str:
        for start, end in reversed(_credentials(name, value)):
            prefix = _PREFIX.match(value, start, end)
            value = f"{value[: prefix.end() if prefix else start]}{{secret}}{value[end:]}"
        return value

    return tuple(map(changed, _options(words), words)), {n: changed(n, v) for n, v in env.items()}


def secrets_in(words: Sequence[str], env: Mapping[str, str]) -> set[str]:
    """The real credentials that a server is given, but for those that may be ordinary words."""
    named = (*zip(_options(words), words, strict=True), *env.items())
    found = (value[start:end] for name, value in named for start, end in _credentials(name, value))
    return {secret for secret in found if len(secret) >= _SHORTEST * (1 + secret.isalpha())}


def _options(words: Sequence[str]) -> list[str]:
    """For each word, the option whose value it is."""
    pairs = zip(("", *words), words, strict=False)
    return [o if re.fullmatch(r"-[\w-]+", o) and not w.startswith("-") else "" for o, w in pairs]


def _credentials(name: str, value: str) -> list[tuple[int, int]]:
    """Only what is named as one: an account's id may look just as random."""
    if _OF_A_LAUNCHER.match(name):
        return []
    if _NAME.search(name) and not _ABOUT_ONE.search(name) and not re.search(r"://|^[/~{]", value):
        return [] if _HARMLESS.fullmatch(value) or value.isdecimal() else [(0, len(value))]
    quoted = (
        m
        for m in _IN_JSON.finditer(value)
        if is_secret(m["name"], m["secret"]) and _NAME.search(m["name"])
    )
    return [match.span("secret") for match in quoted] or _spans(value)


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
    for number, (option, word) in enumerate(zip(_options(words), words, strict=True)):
        name = f"ADLC_ARGUMENT_{number}"
        if number and is_secret(option, word):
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
