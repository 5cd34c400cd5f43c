"""`${NAME}` in settings and saved files. `$${NAME}` stands for that text itself."""

import os
import re
from collections.abc import Callable

from adlc.model.errors import InputError

REFERENCE = re.compile(r"\$(\$?)\{(?:env:)?([A-Za-z_]\w*)\}")


def from_environment(name: str) -> str:
    if name not in os.environ:
        raise InputError(f"the environment variable {name} is not set")
    return os.environ[name]


def expanded(written: str, value_of: Callable[[str], str] = from_environment) -> str:
    return REFERENCE.sub(lambda it: it[0][1:] if it[1] else value_of(it[2]), written)


def literal(text: str) -> str:
    """What `expanded` turns back into `text`."""
    return REFERENCE.sub(r"$\g<0>", text)


def names_in(written: str) -> list[str]:
    return [name for is_literal, name in REFERENCE.findall(written) if not is_literal]
