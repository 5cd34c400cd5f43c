"""Keeping what a server suggests inside the arena."""

import re
from typing import Any


def is_harmless(value: Any) -> bool:
    """Whether a value that a server suggested names nothing beyond the arena."""
    beyond = r"^\s*([/~\\]|[A-Za-z]:[\\/])|\.\.|://|\$[{(A-Z]{2}|\s[/~]\w|^\d+(\.\d+){3}|^localhost"
    if isinstance(value, dict | list):
        return all(map(is_harmless, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or not re.search(beyond, value)
