"""Connecting to PostgreSQL so that no message shows a password."""

import math
import re
from typing import TYPE_CHECKING, Any, TypeAlias

from adlc.model.errors import InputError

if TYPE_CHECKING:
    import psycopg

Connection: TypeAlias = "psycopg.Connection[Any]"

# SQLAlchemy writes `postgresql+psycopg://`.
_SCHEME = re.compile(r"^postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
# A second `@`, or one after a `/`, means that part of a password would be taken for the host.
_CLEAR_URL = re.compile(r"postgresql://(?:[^@/]*@)?[^@?]*(?:\?.*)?")


def driver() -> Any:
    """psycopg, which is an extra."""
    try:
        import psycopg
    except ImportError:
        raise InputError("PostgreSQL needs psycopg: pip install 'adlc[postgres]'") from None
    return psycopg


def parse_url(url: str) -> dict[str, Any]:
    """The connection parameters in a URL or a `key=value` string."""
    psycopg = driver()
    url = _SCHEME.sub("postgresql://", url.strip())
    if url and ("://" not in url or _CLEAR_URL.fullmatch(url)):
        try:
            return dict(psycopg.conninfo.conninfo_to_dict(url))
        except (psycopg.Error, UnicodeError):
            pass  # libpq's message quotes the URL.
    raise InputError(
        "not a PostgreSQL URL: write postgresql://user:password@host:port/database, "
        "with any @, /, % or space in the password percent-escaped"
    )


def describe(parameters: dict[str, Any]) -> str:
    where = ":".join(str(parameters[key]) for key in ("host", "port") if parameters.get(key))
    words = ("PostgreSQL database", parameters.get("dbname"), where and f"at {where}")
    return " ".join(word for word in words if word)


def connect(parameters: dict[str, Any], timeout: float) -> Connection:
    import psycopg

    defaults = {"connect_timeout": max(math.ceil(timeout), 10), "application_name": "adlc"}
    settings: dict[str, Any] = {**defaults, **parameters, "client_encoding": "UTF8"}
    return psycopg.connect(autocommit=True, prepare_threshold=None, **settings)


def cause_of(error: Exception) -> str:
    """The first line, which says what went wrong. The rest quotes the query."""
    return " ".join(str(error).partition("\n")[0].split())
