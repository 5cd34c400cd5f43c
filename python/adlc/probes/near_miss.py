"""A protected path that does not exist, beside one that its writer more likely meant."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

_SHORTEST = 4


def near_miss(path: Path) -> Path | None:
    missing = next((it for it in (*reversed(path.parents), path) if not os.path.lexists(it)), None)
    with suppress(OSError):
        for name in sorted(os.listdir(missing.parent)) if missing else ():
            if missing and _is_slip(_folded(missing.name), _folded(name)):
                return missing.with_name(name) / path.relative_to(missing)
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


def _is_slip(one: str, other: str) -> bool:
    """The same, or but for a letter or dot too many, or two that are swapped."""
    short, long = sorted((one, other), key=len)
    at = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    if short == long or len(short) < _SHORTEST:
        return short == long
    is_swapped = short == long[:at] + long[at : at + 2][::-1] + long[at + 2 :]
    # A letter in front makes another word, as in .env and .venv.
    is_in_front = long[at].isalpha() and not long[:at].strip(".") and not is_swapped
    return not (long[at].isdigit() or is_in_front) and (
        is_swapped or short == long[:at] + long[at + 1 :]
    )
