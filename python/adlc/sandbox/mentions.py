"""Placeholders in a server's command, and the real paths that its words mention."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

_PLACEHOLDER = re.compile(r"\{(workspace|project|port|postgres|secret)\}")
_FILE_URL = re.compile(r"file://(?:localhost)?|file:|(?:sqlite|duckdb)[\w+]*:///")
_OTHER_URL = re.compile(r"[A-Za-z][\w+.-]*://")
_HARMLESS = re.compile(r"/dev/(null|zero|u?random|std(in|out|err)|fd/\d+)")

# Variables that say where code and certificates are, not where a server's data is.
_TOOLING = re.compile(
    r"(PYTHON|NODE_|CLASS|LD_LIBRARY_|GEM_)?PATH|(PYTHON|JAVA_|GEM_)HOME|VIRTUAL_ENV|LD_PRELOAD"
    r"|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)|PLAYWRIGHT_BROWSERS_PATH|DOTNET_ROOT"
)


@dataclass(frozen=True)
class Mention:
    """`word[start:end]` names `path`."""

    start: int
    end: int
    path: str

    @property
    def is_program(self) -> bool:
        """Some file systems call every file executable, so look at how it starts too."""
        if not (os.path.isfile(self.path) and os.access(self.path, os.X_OK)):
            return False
        try:
            with open(self.path, "rb") as file:
                return file.read(4).startswith((b"#!", b"\x7fELF"))
        except OSError:
            return False


def has_placeholder(text: str) -> bool:
    return _PLACEHOLDER.search(text) is not None


def placeholders(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def fill(text: str, values: Mapping[str, str]) -> str:
    """Replace the placeholders that have a value, in one pass. Other braces stay."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), text)


def absolute(word: str, base: Path) -> str:
    """Where `word` leads from `base`. A link at its end stays: a venv's python is one."""
    path = base / os.path.expanduser(word)
    if ".." not in path.parts:
        return str(path)
    last = len(path.parts) - path.parts[::-1].index("..")
    return os.path.join(os.path.realpath(Path(*path.parts[:last])), *path.parts[last:])


def looks_like_path(word: str) -> bool:
    return word in (".", "..", "~") or word.startswith(("/", "./", "../", "~/"))


def is_tooling(variable: str) -> bool:
    return _TOOLING.fullmatch(variable) is not None


def absolute_search_path(value: str, base: Path) -> str:
    """A tooling variable's value, with each of its folders absolute."""
    parts = value.split(os.pathsep)
    return os.pathsep.join(p if not p or has_placeholder(p) else absolute(p, base) for p in parts)


def in_argument(word: str, base: Path) -> list[Mention]:
    """The real paths in a server's argument: whole, after `=`, in a list, in a URL or in JSON."""
    return _mentions(word, base, bare=True)


def in_variable(name: str, value: str, base: Path) -> list[Mention]:
    """The same for a variable, where a bare word (`NODE_ENV=test`) or a program is no data."""
    if is_tooling(name):
        return []
    bare = re.search(r"(DIR|PATH|ROOT|FILE|FOLDER|DIRECTORY|HOME)S?$", name.upper()) is not None
    return [it for it in _mentions(value, base, bare=bare) if not it.is_program]


def in_mount(option: str, word: str, base: Path) -> list[Mention]:
    """The same for a container's command, in which only a mount's source is on this machine."""
    mounts = re.compile(r"(?:-v|--volume)[ =]([^:]+):|--mount[ =](?:.*,)?(?:src|source)=([^,]+)")
    for before in ("", f"{option} "):
        mount = mounts.match(before + word)
        if mount and (start := mount.start(mount.lastindex or 0) - len(before)) >= 0:
            source = mount[1] or mount[2]
            if looks_like_path(source):
                return [Mention(start, start + len(source), absolute(source, base))]
    return []


def _mentions(word: str, base: Path, *, bare: bool) -> list[Mention]:
    if path := _real(word, base, bare=bare):
        return [Mention(0, len(word), path)]
    start = (
        setting.end() if (setting := re.match(r"[\w.-]+=|-[A-Za-z](?=[/~]|\.\.?/)", word)) else 0
    )
    if url := _FILE_URL.match(word, start):
        text = word[url.end() :].partition("?")[0]
        path = _real(unquote(text), base, bare=True)
        return [Mention(url.end(), url.end() + len(text), path)] if path else []
    if _OTHER_URL.match(word, start):
        return []
    if start and (path := _real(word[start:], base, bare=bare)):
        return [Mention(start, len(word), path)]
    pieces = r'(?<=")[^"]+(?=")' if '"' in word else r"[^,;:=]+"
    if "://" in word and '"' not in word:
        pieces = r"[^,;=]+"
    return [
        Mention(piece.start(), piece.end(), path)
        for piece in re.compile(pieces).finditer(word, start)
        if looks_like_path(piece[0]) and (path := _real(piece[0], base, bare=False))
    ]


def _real(text: str, base: Path, *, bare: bool) -> str | None:
    """The path that `text` names, if it exists or would be made in a folder that does."""
    if not text or "\0" in text or has_placeholder(text) or _HARMLESS.fullmatch(text):
        return None
    if not (bare or looks_like_path(text) or "/" in text):
        return None
    path = absolute(text, base)
    if os.path.lexists(path):
        return path
    # A new relative path lands in the workspace, and `/mcp` is more likely part of a URL.
    if text.startswith(("/", "~/", "../")) and not re.search(r"[,;:]/", text):
        nearest = next(up for up in Path(path).parents if os.path.exists(up))
        if nearest.parent != nearest:
            return path
    return None
