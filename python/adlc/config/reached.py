"""The addresses that a user has declared, which a sealed server still reaches."""

from collections.abc import Iterator

from adlc.config import addresses
from adlc.config.addresses import Address
from adlc.config.databases import given_databases, is_real, watched_addresses
from adlc.config.settings import Settings


def declared_addresses(settings: Settings) -> Iterator[Address]:
    """Of `--url`, `--postgres` and the probes, and the sockets of databases that were allowed."""
    yield from watched_addresses([*settings.probes, *(p for s in settings.seeds for p in s.probes)])
    yield from addresses.in_text(settings.postgres or "")
    sockets = (each for _, each in given_databases(settings) if each.host.startswith("/"))
    yield from (each for each in sockets if is_real(each, settings))
    if settings.url:
        scheme, _, rest = settings.url.partition("://")
        yield from addresses.in_url(rest, "80" if scheme == "http" else "443")
