"""From a server's settings to the throw-away engines that it should get."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from adlc.config.databases import given_databases, is_disposable, is_real, named_settings
from adlc.config.settings import Settings
from adlc.databases.engines import Wishes
from adlc.databases.kinds import KINDS, REDIS, Kind, kind_on
from adlc.model.names import WORD
from adlc.model.secret import SECRET
from adlc.sandbox.network.reach import Endpoint, is_loopback

_NAMES_DATABASE = re.compile(r"(?i)(?:^|[-_.]|^pg)(?:db|database)(?:[-_]?name)?$")
_PASSWORD = re.compile(r"""://[^:/@]*:(\S*)@|(?i:password|pwd)"?\s*[=:]\s*["']?([^\s;&"']+)""")


def wishes_of(settings: Settings) -> Wishes:
    named = named_settings(settings)
    addresses: dict[Endpoint, Kind | None] = {}
    names = {kind: _name_among(named, kind) for kind in KINDS}
    for _, address in given_databases(settings):
        if "/" in address.host or is_disposable(address) or is_real(address, settings):
            continue
        kind = kind_on(address.usual_port or address.port)
        if address.port.isdecimal() and (kind or not address.usual_port):
            host, port = Endpoint.parse(f"{address.host}:{address.port}")
            addresses[Endpoint("localhost" if is_loopback(host) else host, port)] = kind
        if kind and address.is_named and address.is_clear:
            names[kind] = unquote(address.database)
    texts = (*named.values(), *settings.command, *settings.headers.values())
    passwords = [*(it for text in texts for it in _passwords_in(text)), "{secret}", WORD, *texts]
    filled = (it.replace("{secret}", SECRET) for it in passwords)
    return Wishes(addresses, names, tuple(dict.fromkeys(filled)))


def _name_among(named: Mapping[str, str], kind: Kind) -> str:
    """As `DB_NAME` or `--database` gives it. Only Redis numbers its databases."""
    values = (value for name, value in named.items() if _NAMES_DATABASE.search(name))
    plain = (value for value in values if re.fullmatch(r"[\w-]+", value))
    return next((value for value in plain if value.isdecimal() == (kind is REDIS)), "")


def _passwords_in(text: str) -> Iterator[str]:
    for in_url, in_pair in _PASSWORD.findall(text):
        yield unquote(in_url) or in_pair
