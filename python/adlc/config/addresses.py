"""The databases that a server's arguments and variables point it at."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import unquote

# Each kind of database, as URL schemes and the names of variables spell it, and its usual port.
_PORTS = {
    "pg|pgsql|postgres|postgresql|postgis|timescaledb": "5432",
    "mysqlx?|mysql2|mariadb": "3306",
    "rediss?|valkeys?": "6379",
    "mongo|mongodb": "27017",
    "mssql|sqlserver": "1433",
    "oracle|oracledb": "1521",
    "neo4j|bolt|memgraph": "7687",
    "cassandra|scylla|scylladb": "9042",
    "cockroach|cockroachdb": "26257",
    "redshift": "5439",
    "memcached?": "11211",
    "amqps?|rabbitmq": "5672",
    "clickhouse|couchbases?|couchdb|db2|elasticsearch|opensearch|influx|influxdb|libsql|snowflake"
    "|trino|presto|firebird|surrealdb|arangodb|qdrant|milvus|weaviate|chroma|etcd|kafka|nats": "",
}
_KINDS = "|".join(_PORTS)
_URL = re.compile(
    rf"(?<![\w+.])(?:(?:jdbc|r2dbc):(?!sqlite|duckdb)(?P<driver>\w++)(?::[\w-]++){{0,3}}"
    rf"|(?P<kind>{_KINDS})(?:[+-]\w++){{0,2}})://"
    r"|(?<!\w)jdbc:(?P<oracle>oracle):\w++:[^@\s]{0,200}+@(?://)?"
    r"|(?<![^\s=\"'])unix://(?=[^\s\"]{0,200}(?:[?&]db=|redis))",
    re.I,
)
_GO_ADDRESS = re.compile(r"@(?:tcp|unix)\(([^()\s]*+)\)/")
_PAIR = re.compile(
    r"""(?<![\w-])(data\ source|initial\ catalog|user\ id|\w++)(?:\ *+=|":)\ *+
    ('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[^\s;&"}]*+(?:(?<=\{port)\}|(?<=\{workspace)\})?)""",
    re.I | re.X,
)
_HOST = re.compile(
    r"(?:tcp:)?([\w.$-]*|\[[\da-f:.]+\])(?:\\\w+)?(?::(\d+|\{port\})(?::\w+)?)?", re.I
)
_KEYS = {
    "host": "hosts?|hostname|hostaddr|server|servername|addr|address|datasource|contactpoints"
    "|(?:unix)?socket|socketpath|unixport|brokers|bootstrapservers",
    "url": "urls?|uri|endpoint",
    "port": "(?:tcp)?port",
    "name": "db|dbname|database|databasename|initialcatalog|name|service",
    "user": "user|username|userid|uid",
}
_SETTING = re.compile(
    rf"((?:.*_)?({_KINDS}|db|database|sql))_?({'|'.join(_KEYS.values())}|db_name|unix_\w+|tcp_port"
    r"|contact_points|bootstrap_servers|socket_path)"
)


@dataclass(frozen=True)
class Address:
    """`host` is a name, an IP address or a socket's path. `port` is empty if it is not known.

    Unless `is_clear`, part of a password may have been taken for the host, so never show it.
    `usual_port` is that of its kind of database, if that is known. Unless it `is_named`, its
    `database` is only the user's name, which PostgreSQL falls back on.
    """

    host: str
    port: str
    database: str = ""
    is_clear: bool = True
    usual_port: str = field(default="", compare=False)
    is_named: bool = field(default=False, compare=False)


def in_text(text: str) -> Iterator[Address]:
    """Those in URLs and connection strings, anywhere in one word or value."""
    urls = list(_URL.finditer(text))
    for url, end in zip(urls, [*(url.start() for url in urls[1:]), len(text)], strict=False):
        kind = url["driver"] or url["kind"] or url["oracle"] or "redis"
        yield from in_url(text[url.end() : end], _usual_port(kind))
    for match in _GO_ADDRESS.finditer(text):
        yield from _listed({"host": match[1]}, "3306")
    outside_urls = re.sub(r"://[^\s\"]*", "", text)
    pairs = _pairs(outside_urls)
    is_libpq = re.search(r"(?<![\w-])dbname *=", outside_urls)
    has_login = "host" in pairs and ("user" in pairs or _names_database(outside_urls))
    if is_libpq or has_login or ("host" in pairs and is_usual_port(pairs.get("port"))):
        # In ADO.NET's `Server=host,1433` a comma comes before the port.
        pairs["host"] = re.sub(r",(?=\d+$)", ":", pairs.get("host", ""))
        yield from _listed(pairs, "5432" if is_libpq and ";" not in text else "")


def in_url(text: str, usual_port: str) -> Iterator[Address]:
    """Those in a URL, of which `text` starts after the `://`."""
    rest = re.split(r'[\s"]', text, maxsplit=1)[0].rstrip("',;)")
    # An `@` in the value of a parameter ends no password.
    head = re.split(r"[?;]\w+=", rest, maxsplit=1)[0]
    login, at, _ = head.rpartition("@")
    hosts, path = re.split(r"[/?;#]|$", rest[len(login + at) :] + "/", maxsplit=1)
    given = {"user": login.partition(":")[0], "name": re.split("[?;#]", path)[0].strip("/")}
    parameters = {key: unquote(value) for key, value in _pairs(rest[len(head) :]).items()}
    given = {key: value for key, value in given.items() if value and "=" not in value} | parameters
    if not hosts and given.get("name", "").startswith("{workspace}"):
        return
    found = list(_listed(given, usual_port)) if "host" in parameters else []
    if hosts or not found:
        if "port" in parameters:
            hosts = re.sub(r":\d+(?=,|$)", "", hosts)
        found += _listed(given | {"host": unquote(hosts)}, usual_port)
    is_clear = text.count("@") <= len(at) and not re.search("[/?#]", login)
    yield from (replace(each, is_clear=each.is_clear and is_clear) for each in found)


def in_settings(settings: Mapping[str, str], texts: str) -> Iterator[tuple[str, Address]]:
    """Those given in parts, by variables or options such as `PGHOST` and `--db-port`.

    Each comes with the name of one part. With no host, a driver takes this machine, unless
    the server has the address of such a database besides, here or in `texts`.
    """
    groups: dict[tuple[str, str], dict[str, tuple[str, str]]] = {}
    for name, value in settings.items():
        plain = re.sub(r"[-.]", "_", name.lstrip("-")).lower()
        if value and (match := _SETTING.fullmatch(plain)) and (key := _key(match[3])):
            groups.setdefault((match[1], match[2]), {})[key] = name, value
        elif value and name.startswith("--") and plain != "name" and (key := _key(plain)):
            groups.setdefault(("", ""), {})[key] = name, value
    located = [url["driver"] or url["kind"] or "" for url in _URL.finditer(texts)]
    located += ["postgres"] * bool(re.search(r"\{postgres\}|(?<!-)dbname *=", texts))
    located += [kind for (_, kind), it in groups.items() if kind and it.keys() & {"host", "url"}]
    for (prefix, kind), group in groups.items():
        given = {key: value for key, (_, value) in group.items()}
        if prefix:
            port = _usual_port(kind)
            is_located = any(not port or _usual_port(other) in (port, "") for other in located)
            is_implied = "port" in given or ("name" in given and bool(port))
            is_database = "host" in given or (is_implied and not is_located)
            # Without a scheme or a port, the value may be the name of a file.
            if re.match(r"(https?|wss?|grpcs?|tcp)://|[\w.-]+:\d+", given.get("url", "")):
                given["host"], is_database = given["url"], True
        else:
            # A plain --host is as often where the server itself listens.
            is_database = is_usual_port(given.get("port")) or given.keys() >= {
                "host",
                "name",
                "user",
            }
        if is_database:
            name = next(group[key][0] for key in _KEYS if key in group)
            yield from ((name, each) for each in _given_in_parts(given, _usual_port(kind)))


def _given_in_parts(given: Mapping[str, str], usual_port: str) -> Iterator[Address]:
    host = given.get("host", "")
    scheme, is_url, rest = host.partition("://")
    if is_url and not _URL.match(host):
        yield from in_url(rest, given.get("port") or {"http": "80", "https": "443"}.get(scheme, ""))
    elif not is_url and not host.startswith(("{postgres}", ":memory:")):
        yield from _listed(given, usual_port)


def _listed(given: Mapping[str, str], usual_port: str) -> Iterator[Address]:
    """One for each of the hosts, which have commas between them, as their ports may."""
    ports = given.get("port", usual_port).split(",")
    database = given.get("name") or given.get("user", "")
    address = partial(Address, usual_port=usual_port, is_named=bool(given.get("name")))
    for number, item in enumerate(given.get("host", "").split(",")):
        item, port = item.strip(), ports[min(number, len(ports) - 1)]
        if re.fullmatch(r"[\da-f]*:[\da-f]*:[\da-f:.]*", item, re.I):
            item = f"[{item}]"
        if item.startswith(("/", "{workspace}", "{project}")):
            yield address(item, port, database)
        elif match := _HOST.fullmatch(item):
            host = match[1].lower().rstrip(".") or "localhost"
            yield address(host, match[2] or port, database)
        else:
            yield address(item, port, database, is_clear=False)


def _pairs(text: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, value in _PAIR.findall(text):
        if key := _key(name):
            value = value.strip("'\",")
            # A driver may take any of `host`, `hostaddr` and `socket`.
            pairs[key] = f"{pairs[key]},{value}" if key == "host" and key in pairs else value
    return pairs


def _key(name: str) -> str | None:
    plain = re.sub("[_ ]", "", name.lower())
    return next((key for key, names in _KEYS.items() if re.fullmatch(names, plain)), None)


def _names_database(text: str) -> bool:
    return re.search(r'(?i)(?<![\w-])(database|initial catalog)( *=|":)', text) is not None


def _usual_port(kind: str) -> str:
    return next((port for kinds, port in _PORTS.items() if re.fullmatch(kinds, kind, re.I)), "")


def is_usual_port(port: str | None) -> bool:
    return bool(port) and port in _PORTS.values()
