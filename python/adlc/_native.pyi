import os
from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, final

class Failure(Exception):
    """Its arguments are a cause ("limit", "entry" or "input"), a detail and a relative path."""

@final
class Entry:
    """What a snapshot knows about one path."""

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

    def __len__(self) -> int: ...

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
