"""What a file's name suggests that it is for."""

import re
from functools import lru_cache
from typing import Literal

from adlc.model.place import Place

_CACHE = re.compile(
    r"(?i)(^|[/._-])(caches?|_?cacache|tmp|temp)($|[/._-])|\.(lock|pid)$|^/\.npm/"
    # What gpg and browsers set up for themselves whenever they first run.
    r"|^/\.(gnupg|pki|config/(chromium|google-chrome))\b(?!.*gpg[\w-]*\.conf)"
)
_LOG = re.compile(r"(?i)(^|[/._-])(logs?|history)($|[/._-])|^/\.local/state/")
_COPY = re.compile(
    r"(?i)(^|[/._-])(bak|backups?|old|orig|swp|trash|audit|corrupt(ed)?)\d*($|[/._-])|~$"
)
_DOCUMENTS = (".json", ".db", ".sqlite", ".sqlite3", ".yaml", ".yml", ".csv", ".md")


@lru_cache(4096)
def purpose(path: str) -> Literal["cache", "log"] | None:
    """By the names that are usual for such places. A real temporary folder is not the server's."""
    is_beyond = Place(path).is_beyond_arena
    rest = re.sub(r"^(/var)?/tmp(?=/)|^[^/]*", "", path) if is_beyond else f"/{path}"
    return "cache" if _CACHE.search(rest) else "log" if _LOG.search(rest) else None


def is_named_as_spare(name: str) -> bool:
    """Whether a file, a table or a collection is named as a log, a cache or a backup is."""
    return bool(purpose(name) or _COPY.search(name))


def is_named_as_log(path: str) -> bool:
    return purpose(path) == "log" and not path.endswith((*_DOCUMENTS, ".jsonl"))


def may_be_store(path: str) -> bool:
    """Beyond the arena, where a cache may have thousands of files, and a log is kept open."""
    is_cached = purpose(path.rpartition("/")[0]) == "cache"
    return not purpose(path) or (
        not is_cached and any(it in path for it in _DOCUMENTS) and ".jsonl" not in path
    )
