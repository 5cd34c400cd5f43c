"""The addresses that a user has declared or typed, which a sealed server still reaches."""

import re
from collections.abc import Iterator

from adlc.config import addresses
from adlc.config.addresses import Address
from adlc.config.databases import given_databases, watched_addresses
from adlc.config.settings import Settings
from adlc.model.pointer import strings

_LOOPBACK = re.compile(
    r"(?<![\w.-])(?:http(s?)://(?:[^/@\s]*@)?)?(localhost|127(?:\.\d{1,3}){3}|\[::1\])"
    r"(?::(\d{1,5}))?(?![\w.:-])",
    re.I,
)
_OF_A_PROXY = re.compile(r"proxy", re.I)


def declared_addresses(settings: Settings) -> Iterator[Address]:
    """Of `--url`, `--postgres` and the probes, and the sockets of databases that were allowed."""
    yield from watched_addresses([*settings.probes, *(p for s in settings.seeds for p in s.probes)])
    yield from addresses.in_text(settings.postgres or "")
    yield from (each for _, each in given_databases(settings) if each.host.startswith("/"))
    if settings.url:
        scheme, _, rest = settings.url.partition("://")
        yield from addresses.in_url(rest, "80" if scheme == "http" else "443")


def typed_loopbacks(settings: Settings) -> tuple[str, ...]:
    """As `HOST:PORT`. A proxy is left out, since it would pass a GET on to anywhere."""
    if settings.typed_loopbacks is not None:
        return settings.typed_loopbacks
    words = zip(("", *settings.command), settings.command, strict=False)
    calls = (call for seed in settings.seeds for call in seed.calls)
    texts = [
        *(word for before, word in words if not _names_proxy(before, word)),
        *(value for name, value in settings.env.items() if not _OF_A_PROXY.search(name)),
        *(text for call in calls for _, text in strings(dict(call.arguments))),
    ]
    found = (
        f"{match[2].lower()}:{match[3] or (443 if match[1] else 80)}"
        for text in texts
        for match in _LOOPBACK.finditer(text)
        if match[3] or match[1] is not None
    )
    return tuple(dict.fromkeys(found))


def _names_proxy(before: str, word: str) -> bool:
    option = before if before.startswith("-") and "=" not in before else ""
    return bool(_OF_A_PROXY.search(option) or re.search(r"(?i)proxy[\w-]*=", word))
