"""The credentials that a checkout's own files hold now, or held at any time in its history."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from adlc._native import Entry
from adlc.config.secrets import secrets_in, unmistakable
from adlc.guard.store import Store
from adlc.history.file_kinds import FileKind, kind_of, text_of
from adlc.history.redacting import Redaction
from adlc.history.spans import private_keys
from adlc.history.variables import assignments
from adlc.model.credentials import is_credential, is_opaque, spans_in_file
from adlc.model.history import Interval

_LARGEST = 2**18
_SHORTEST_PASSWORD = 4
# It spares most paths the closer look of `kind_of`.
_MAY_BE_SECRET = re.compile(
    r"env|vars|key|secret|cred|token|pass|auth|login|cookie|id_|rc$|hosts|config|\.(pem|p8|ppk|tfstate)"
)
_PLAIN = re.compile(
    r"[~.]*(/[a-z_.-]+\d*)+/?|(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:\d+)?/?|\$\{?\w+\}?"
)


class KnownCredentials:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._values = secrets_in((), os.environ)
        # By digest, since a copy under another name is as secret as the file.
        self.kinds: dict[str, FileKind] = {}

    def redaction(self) -> Redaction:
        return Redaction(self._values)

    def learn_from(self, interval: Interval) -> None:
        for change in interval.changes:
            if change.left != "dependencies" and (kind := _secret_kind(change.path)):
                for entry in (change.before, change.after):
                    self._learn_kept(entry, kind)

    def learn_from_checkout(self) -> None:
        """Both as it was last seen and as it is, since a value may have been changed since."""
        root, state = self._store.root, self._store.state()
        entries: dict[str, Entry | None] = {f"{root}/{name}": None for name in os.listdir(root)}
        entries |= state.view.entries if state else {}
        for top, digest in state.trees.items() if state else ():
            tree = self._store.tree(digest)
            for path in filter(_secret_kind, tree.paths()) if tree else ():
                if tree and not tree.dependency_folder(os.fsencode(path)):
                    entries[f"{top}/{path}"] = tree.get(os.fsencode(path))
        for path, entry in entries.items():
            if kind := _secret_kind(path.removeprefix(f"{root}/")):
                self._learn_kept(entry, kind)
                self._learn_file(path, kind)

    def _learn_kept(self, entry: Entry | None, kind: FileKind) -> None:
        if entry and entry.size and entry.digest and entry.digest not in self.kinds:
            self.kinds[entry.digest] = kind
            if file := self._store.content(entry):
                self._learn_file(file, kind)

    def _learn_file(self, path: str, kind: FileKind) -> None:
        if os.path.isfile(path):
            with suppress(OSError), open(path, "rb") as file:
                self._values.update(_values(text_of(file.read(_LARGEST)) or "", kind))


def _secret_kind(path: str) -> FileKind | None:
    kind = kind_of(path) if _MAY_BE_SECRET.search(path.lower()) else None
    return kind if kind and kind.is_secret else None


def _values(text: str, kind: FileKind) -> Iterator[str]:
    yield from whole_values(text, [*spans_in_file(text), *private_keys(text)])
    if len(text.split()) == 1 and kind is FileKind.KEY:
        yield from unmistakable(text.split())
    for name, value, _ in assignments(text) if kind is FileKind.VARIABLES else ():
        if is_credential(name, value) and len(value) >= _SHORTEST_PASSWORD:
            yield value
        if is_opaque(value) or not _PLAIN.fullmatch(value):
            yield from unmistakable(it.strip() for it in re.split(r"\n|\\n", value))


def whole_values(text: str, spans: Iterable[tuple[int, int]]) -> set[str]:
    """What stands at `spans`, line by line, where it could not be an ordinary word."""
    lines = (line for start, end in spans for line in re.split(r"\n|\\n", text[start:end]))
    return unmistakable(line.strip() for line in lines)
