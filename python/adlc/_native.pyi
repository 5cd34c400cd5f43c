import os
from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, final

class Failure(Exception):
    """Its arguments are a cause ("limit", "entry" or "input"), a detail and a relative path."""

@final
class Entry:
    """What a snapshot knows about one path."""

    def __init__(
        self, kind: str, mode: int, size: int, digest: str | None, target: str | None
    ) -> None: ...
    @property
    def kind(self) -> Literal["file", "dir", "symlink", "other"]: ...
    @property
    def size(self) -> int:
        """The length of a file or of a link's target, else 0."""
    @property
    def mode(self) -> int:
        """The permission bits."""
    @property
    def digest(self) -> str | None:
        """A file's digest in hex."""
    @property
    def target(self) -> str | None:
        """A link's target, as it is written."""

@final
class Tree:
    HEADER_LEN: ClassVar[int]
    @staticmethod
    def check_header(bytes: bytes) -> None: ...
    @staticmethod
    def from_bytes(bytes: bytes) -> Tree: ...
    @staticmethod
    def empty() -> Tree: ...
    def to_bytes(self) -> bytes: ...
    @property
    def algorithm(self) -> Literal["sha256", "blake3"]: ...
    @property
    def ignore(self) -> list[str]: ...
    @property
    def digest(self) -> str: ...
    def __len__(self) -> int: ...
    def get(self, path: bytes) -> Entry | None: ...
    def paths(self) -> list[str]: ...
    def rows(self) -> bytes: ...
    def diff(self, after: Tree) -> list[list[str]]: ...
    def differing(self, after: Tree) -> list[str]:
        """The paths that differ, whatever each of the two ignores."""
    def dependency_folder(self, path: bytes) -> str | None:
        """The start of `path` that is a folder of dependencies, or a cache."""
    def own_links(self) -> list[str]:
        """The links that lie in no such folder."""

@final
class Globs:
    def __init__(self, rules: Sequence[str], within_names: bool = False) -> None:
        """Raises `ValueError` for what is no glob. Unless `within_names`, `*` crosses folders."""
    def names(self, path: bytes) -> bool:
        """Whether a rule matches this very path."""
    def covering(self, path: bytes) -> list[int]:
        """The numbers of the rules that match `path` or a folder above it."""

@final
class Memory:
    """The digests that a watcher is sure of."""

    @staticmethod
    def load(bytes: bytes) -> Memory:
        """Empty, unless `save` gave these very bytes since the system started."""
    def save(self) -> bytes: ...
    @property
    def unsaved(self) -> int:
        """How many bytes of reading it has learned to spare since it was last saved."""
    def __len__(self) -> int: ...

@final
class Store:
    """Old contents, by their BLAKE3 digests. One process at a time may write to it."""

    def __init__(self, folder: str) -> None: ...
    def path(self, digest: str) -> str: ...
    def has(self, digest: str, size: int) -> bool: ...
    def touch(self, digest: str) -> bool:
        """Make a content the newest. False if it is not there."""
    def add(self, source: str, digest: str, size: int) -> bool:
        """False if the file cannot be opened, or no longer has this digest. Raises OSError."""
    def keep(
        self, root: str, tree: Tree, changed: Sequence[str], limits: tuple[int, int]
    ) -> tuple[int, str | None]:
        """Add the files below the second size that have changed, or were not below the first.

        Gives the space that was added, and why some could not be written.
        """
    def trim(self, bound: int, trees: Sequence[Tree], others: Sequence[str]) -> int:
        """Past `bound`, remove the oldest files, and these contents last. Gives the space used."""

def measure(path: str) -> tuple[int, str]:
    """The size and the BLAKE3 digest of a regular file. Raises OSError."""

def digest(bytes: bytes) -> str:
    """By BLAKE3."""

def space_for(size: int) -> int:
    """What a file takes on a disk."""

def size_limit(trees: Sequence[Tree], room: int) -> int:
    """The size from which on files must be left out of a store, for the rest to fit in `room`."""

def walk(
    root: bytes,
    limits: tuple[int, int, int],
    algorithm: str,
    threads: int | None,
    ignore: Sequence[str],
    memory: Memory | None,
) -> Tree: ...
def kernels() -> list[str]:
    """The SHA-256 kernels that this CPU can run, quickest first."""

def without_comments(text: str) -> str:
    """JSON with spaces for its comments and trailing commas."""

def landlock_abi() -> int:
    """The version of Landlock that the kernel offers, or 0."""

def landlock_restrict(
    writable: Sequence[str | os.PathLike[str]],
    readable: Sequence[str] | None = None,
    may_signal: bool = False,
) -> None:
    """Let this thread and its children write only beneath `writable`, or raise OSError.

    With `readable`, they read files only beneath those and these.
    """

@final
class Touches:
    """What a supervised tree did to files. Only on Linux."""

    def take(self) -> tuple[list[tuple[str, str, int, bool, bool, bool, bool, list[str]]], bool]:
        """The fields of each `Touch` since the last call, and whether some are missing."""
    def ask_about(self, folders: Sequence[str]) -> None:
        """From now on, each change beneath these folders goes to the rules' `permits`."""
    def gate(self, folders: Sequence[str]) -> None:
        """From now on, each opening and change beneath these folders goes to the rules' `gate`."""

def filter_calls(
    line: int, network: bool, metadata: bool, files: bool = False, looks: bool = False
) -> None:
    """Make this thread and its children wait for a listener, and send that over the socket `line`.

    Only on Linux. Raises OSError.
    """

def supervise(
    listener: int,
    given: object,
    guards_metadata: bool,
    decide: Callable[[str, bool, str, int, bool], tuple[str, int]],
) -> None:
    """Answer until no filtered process is left, by the `FileRules` that are `given`. Only on Linux.

    `decide` gets the protocol, whether the socket is IPv6, the host or path, the port, and whether
    the call connects. It returns "allow", "refuse" with an errno, "hand over" with a socket that
    it gives up, or "redirect" with a loopback port.
    """
