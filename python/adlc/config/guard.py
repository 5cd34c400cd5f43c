"""`[guard]`: the rules for an agent's checkout."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adlc.config import values
from adlc.config.file import OF_THE_GUARD, guard_table
from adlc.model.errors import InputError
from adlc.model.expectation import clean_paths
from adlc.model.fields import Fields

FILES = ("adlc.toml", "pyproject.toml")
MIN_STORE = 2**20


@dataclass(frozen=True)
class Guard:
    allowed: tuple[str, ...] = (".",)
    protected: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    watch: tuple[str, ...] = ()
    max_store: int = 2 * 2**30


def read_guard(root: Path) -> Guard:
    """From the first of the checkout's files that has the table."""
    for name in FILES:
        table, place = guard_table(root / name)
        if table is not None:
            fields, given = Fields(table, place, OF_THE_GUARD), {}
            for key in filter(fields.__contains__, OF_THE_GUARD):
                with (place / key).blamed():
                    given[key] = _READERS[key](fields.get(key, Any))
            return Guard(**given)
    return Guard()


def _patterns(value: object) -> tuple[str, ...]:
    return clean_paths(values.texts(value))


def _max_store(value: object) -> int:
    if (size := values.size(value)) < MIN_STORE:
        raise InputError(f'expected a size of at least 1MiB, such as "2GiB", not {value!r}')
    return size


_READERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(("allowed", "protected", "watch"), _patterns),
    "ignore": values.globs,
    "max_store": _max_store,
}
