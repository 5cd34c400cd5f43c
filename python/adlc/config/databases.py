"""The databases in a server's settings. It reaches a real one only if that is declared."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from string import Template
from urllib.parse import unquote

from adlc.config import addresses
from adlc.config.addresses import Address
from adlc.config.settings import Settings
from adlc.model.errors import InputError
from adlc.model.probe_spec import ProbeSpec
from adlc.model.text import printable
from adlc.sandbox.network.reach import Endpoint, is_among

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def check_databases(settings: Settings, *, is_sealed: bool = False) -> list[str]:
    """Raise if calls could reach a database unasked. Returns a note on each allowed one."""
    watched = list(watched_addresses(settings.probes))
    opened = [*watched, *addresses.in_text(settings.postgres or "")]
    opened += watched_addresses(probe for seed in settings.seeds for probe in seed.probes)
    notes = []
    for place, address in given_databases(settings):
        if is_disposable(address) or any(_covers(probe, address) for probe in watched):
            continue
        host = _host_of(address)
        name = printable(f"{host}:{address.port}".rstrip(":")) if address.is_clear else None
        if not is_allowed(address, settings):
            # The seal is open to all of a database server on which adlc watches one database.
            if is_sealed and not any(_may_share_server(it, address) for it in opened):
                continue
            raise _refusal(place, name)
        which = f"at {name}" if name else f"in {place}"
        notes.append(
            f"--allow-host let the server reach the real database {which}. "
            "No probe watches it, so calls may have changed it unseen."
        )
    return list(dict.fromkeys(notes))


def is_disposable(address: Address) -> bool:
    """Whether it can only be one that the server's own command starts."""
    return address.host.startswith("{workspace}") or (
        address.port == "{port}" and address.host in (*_LOOPBACK, "0.0.0.0")
    )


def is_allowed(address: Address, settings: Settings) -> bool:
    """With no port, it is on the usual one of whatever database it is."""
    return any(
        host == _machine(_host_of(address))
        and (port in ("", address.port) or (not address.port and addresses.is_usual_port(port)))
        for host, port in map(_host_and_port, settings.allow_hosts)
    )


def is_real(address: Address, settings: Settings) -> bool:
    """Whether the user has allowed it, or declared a probe on it."""
    probes = [*settings.probes, *(probe for seed in settings.seeds for probe in seed.probes)]
    is_watched = any(_covers(probe, address) for probe in watched_addresses(probes))
    return is_watched or is_allowed(address, settings)


def _may_share_server(opened: Address, address: Address) -> bool:
    if opened.port and address.port and opened.port != address.port:
        return False
    if not address.is_clear or "$" in address.host:
        return True
    own, other = (Endpoint.parse(_host_of(it)).host for it in (address, opened))
    return is_among(own, 0, [Endpoint(other)])


def _host_of(address: Address) -> str:
    """A Unix socket is on this machine."""
    return "localhost" if "/" in address.host else address.host


def _refusal(place: str, name: str | None) -> InputError:
    return InputError(
        f"{place} points the server at a real database{f', at {name}' if name else ''}, and adlc "
        "makes calls that overwrite and delete. For PostgreSQL, write {postgres} in its place and "
        "add --postgres URL, which makes a throw-away database on that server. If its data may "
        f"be lost, declare a probe on it in adlc.toml, or pass --allow-host {name or 'HOST[:PORT]'}"
    )


def given_databases(settings: Settings) -> Iterator[tuple[str, Address]]:
    words = _words(settings)
    texts = {
        **{f"word {number} of the command": word for number, word in enumerate(words, 1)},
        **{f"the variable {name}": value for name, value in settings.env.items()},
        **{f"the header {name}": value for name, value in settings.headers.items()},
        "the server's URL": unquote(settings.url or ""),
    }
    for place, text in texts.items():
        yield from ((place, address) for address in addresses.in_text(text))
    for name, address in addresses.in_settings(named_settings(settings), " ".join(texts.values())):
        yield f"the {'option' if name.startswith('-') else 'variable'} {name}", address


def named_settings(settings: Settings) -> dict[str, str]:
    """The server's variables and options."""
    return {**settings.env, **dict(_named(_words(settings)))}


def _words(settings: Settings) -> list[str]:
    """A shell would fill in the server's variables."""
    return [Template(word).safe_substitute(settings.env) for word in settings.command]


def _named(words: list[str]) -> Iterator[tuple[str, str]]:
    """Each `NAME=value`, `--name=value` and `--name value`, also inside a shell's code."""
    for before, word in zip(("", *words), words, strict=False):
        if re.fullmatch(r"-[a-z]*c", before):
            with suppress(ValueError):
                yield from _named([part.rstrip(";") for part in shlex.split(word)])
        elif match := re.fullmatch(r"(?:--env=|-D)?([\w.-]+)=(.*)", word, re.S):
            yield match[1], match[2]
        elif re.fullmatch(r"--[\w.-]+", before) and not word.startswith("-"):
            yield before, word


def watched_addresses(probes: Iterable[ProbeSpec]) -> Iterator[Address]:
    for probe in probes:
        keys = {re.sub("[_-]", "", k.lower()): str(v) for k, v in probe.declaration.items()}
        url = keys.get("url") or os.environ.get(keys.get("urlenv", ""), "")
        scheme, _, rest = url.partition("://")
        if scheme in ("http", "https"):
            for found in addresses.in_url(rest, "80" if scheme == "http" else "443"):
                yield Address(found.host, found.port, "*")
        else:
            yield from addresses.in_text(url)


def _covers(probe: Address, address: Address) -> bool:
    """A PostgreSQL probe sees one database, not the others on its server."""
    return (
        _machine(probe.host) == _machine(address.host)
        and address.port in (probe.port, "")
        and probe.database in (address.database, "*")
    )


def _host_and_port(item: str) -> tuple[str, str]:
    host, port = item.rsplit(":", 1) if re.search(r":\d+$", item) else (item, "")
    return _machine(host), port


def _machine(host: str) -> str:
    return "localhost" if host in _LOOPBACK else host.rstrip(".")
