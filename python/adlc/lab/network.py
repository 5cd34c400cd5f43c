"""From a run's settings to its seal."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from adlc.arena.site import Site
from adlc.config import addresses
from adlc.config.reached import declared_addresses
from adlc.config.secrets import secrets_in
from adlc.config.settings import Settings
from adlc.databases.engines import Engines
from adlc.sandbox.command import Command
from adlc.sandbox.network.reach import Endpoint, Reach, is_among, is_loopback
from adlc.sandbox.network.registries import registries
from adlc.sandbox.network.traffic import Traffic

if TYPE_CHECKING:
    from adlc.sandbox.network.seal import Seal


def open_seal(
    settings: Settings,
    command: Command,
    site: Site,
    values: Mapping[str, str],
    engines: Engines,
    stack: ExitStack,
) -> "Seal":
    """`values` fill the server's placeholders, and may hold the address of a database."""
    # Their libraries are slow to load.
    from adlc.api.openapi import Api
    from adlc.api.openapi_routes import load
    from adlc.sandbox.network.seal import Seal

    made = (address for value in values.values() for address in addresses.in_text(value))
    declared = [*declared_addresses(settings), *made]
    allowed, watched = [*map(Endpoint.parse, settings.allow_hosts)], [*_endpoints(declared)]
    reach = Reach(
        hosts=(*allowed, *watched),
        sockets=tuple(each.host for each in declared if each.host.startswith("/")),
        registries=registries(command),
        relayed=tuple(it for it in allowed if not is_among(it.host, it.port or 0, watched)),
    )
    api = Api([*map(load, settings.openapi)])
    traffic = Traffic(settings.replies, secrets_in(settings.command, settings.env), api)
    stack.callback((seal := Seal(reach, traffic, site, engines)).close)
    return seal


def outside_hosts(settings: Settings) -> list[str]:
    """Those where a call could change something that the user may not mean to lose."""
    others = (
        each for each in _endpoints(declared_addresses(settings)) if not is_loopback(each.host)
    )
    return list(dict.fromkeys([*settings.allow_hosts, *map(str, others)]))


def _endpoints(declared: Iterable[addresses.Address]) -> Iterator[Endpoint]:
    for each in declared:
        if "/" not in each.host and "{" not in each.host + each.port:
            yield Endpoint.parse(f"{each.host}:{each.port}".rstrip(":"))
