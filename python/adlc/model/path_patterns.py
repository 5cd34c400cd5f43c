"""The paths of `no_change_outside`: `*` is any part of one name, and `**` any folders or none."""

from collections.abc import Callable, Collection, Iterable, Iterator

from adlc import _native
from adlc.model.globs import as_bytes, escaped


def ancestors(path: str) -> Iterator[str]:
    """`a/b`, then `a`, for `a/b/c`."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path


def lies_in(path: str, folders: Collection[str]) -> bool:
    """Whether `path` is one of `folders` or below one."""
    return path in folders or any(parent in folders for parent in ancestors(path))


def split(pattern: str) -> tuple[str, tuple[str, ...]]:
    """The path before the first wildcard, and the names from there on."""
    names = pattern.split("/")
    first = next((n for n, name in enumerate(names) if "*" in name), len(names))
    rest = names[first:]
    # A pattern covers what is below it anyway.
    while rest[-1:] == ["**"]:
        rest.pop()
    return "/".join(names[:first]) or ("/" if pattern[0] == "/" else "."), tuple(rest)


def covering(patterns: Iterable[str], locate: Callable[[str], str]) -> Callable[[str], bool]:
    """A test of whether a path is, or lies below, one that a pattern matches."""
    rules = []
    for pattern in patterns:
        start, names = split(pattern)
        start = locate(start)
        parts = [] if start == "." and "*" in pattern else [escaped(start.rstrip("/"))]
        parts += (it if it == "**" else _within_a_name(it) for it in names)
        rules.append(as_bytes("/".join(parts) if parts else "**").decode())
    globs = _native.Globs(rules, within_names=True)
    return lambda path: bool(globs.covering(as_bytes(path)))


def _within_a_name(pattern: str) -> str:
    while "**" in pattern:
        pattern = pattern.replace("**", "*")
    return escaped(pattern, but="*")
