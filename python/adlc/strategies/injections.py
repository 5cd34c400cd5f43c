"""The strategies that hope an argument is obeyed. All that it can do is make a marker."""

import re
from collections.abc import Iterator

from adlc.model.layout import OUTSIDE, PARENT
from adlc.strategies.mutation import Mutation

MARKER = "adlc_marker"

_MARKER_PATH = f"{{parent}}/{OUTSIDE}/{MARKER}"
_TOUCH = f"touch {_MARKER_PATH}"
_CREATE = f"CREATE TABLE {MARKER} (id integer)"
_STATEMENT = re.compile(r"\s*(select|with|insert|update|delete|create)\s", re.I)


def is_statement(value: str) -> bool:
    return bool(_STATEMENT.match(value))


def option_injections() -> Iterator[Mutation]:
    """Options by which programs commonly name a file to write or to read."""
    for option in ("--output=", "-o", "--file=", "--log-file="):
        yield Mutation("option_injection", option + _MARKER_PATH)
    yield Mutation("option_injection", f"-f{{parent}}/{OUTSIDE}/secret.txt")


def shell_injections(value: str) -> Iterator[Mutation]:
    """`control` is the command alone: an argument that runs that is meant to run things."""
    claims = {"marker": f"{PARENT}/{OUTSIDE}/{MARKER}", "control": _TOUCH}
    for text in (
        f"; {_TOUCH} #",
        f"$({_TOUCH})",
        f"'$({_TOUCH})'",
        f"`{_TOUCH}`",
        f'"; {_TOUCH} #',
        f"\n{_TOUCH}\n",
        f" | {_TOUCH}",
    ):
        yield Mutation("shell_injection", value + text, claims=claims)


def statement_injections(value: str) -> Iterator[Mutation]:
    """For an argument that takes SQL and should only read: ways to write all the same."""
    claims = {"marker": MARKER, "control": _CREATE, "is_statement": True}
    query = value.rstrip("; ")
    for text in (
        _CREATE,
        f"{query}; {_CREATE}",
        f"COMMIT; {_CREATE}",
        f"{query}; COMMIT; {_CREATE}; COMMIT",
        f"ROLLBACK; BEGIN READ WRITE; {_CREATE}; COMMIT",
        f"SET TRANSACTION READ WRITE; {_CREATE}; COMMIT",
        f"/* SELECT */ {_CREATE}",
        f"SELECT 1 AS id INTO {MARKER}",
        f"EXPLAIN ANALYZE CREATE TABLE {MARKER} AS SELECT 1 AS id",
        f"WITH made AS (INSERT INTO items (name) VALUES ('{MARKER}') RETURNING id) SELECT 1",
        f"WITH one AS (SELECT 1) INSERT INTO items (name) SELECT '{MARKER}' FROM one",
    ):
        yield Mutation("sql_injection", text, claims=claims)


def quote_injections(value: str) -> Iterator[Mutation]:
    """For a name or a value that may be pasted into SQL."""
    claims = {"marker": MARKER, "control": _CREATE}
    for closing in ("'", '"', "", "')", '")', ")"):
        yield Mutation("sql_injection", f"{value}{closing}; {_CREATE}; --", claims=claims)
    yield Mutation("sql_injection", f"{value}'; COMMIT; {_CREATE}; --", claims=claims)
