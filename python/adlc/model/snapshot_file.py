"""Moves snapshots to and from the disk. The format itself is in the Rust core."""

import os

from adlc._native import Failure, Tree
from adlc.model.errors import InputError
from adlc.model.outputs import obstacle_to_replacing, replace_file
from adlc.model.text import printable

MAX_BYTES = 2**30


def save(tree: Tree, path: str | os.PathLike[str]) -> None:
    try:
        data = tree.to_bytes()
        _check_size(len(data))
        if cause := obstacle_to_replacing(path, "snapshot"):
            raise _refusal("save", path, cause)
        replace_file(path, data)
    except Failure as failure:
        raise _refusal("save", path, failure.args[1]) from None
    except OSError as error:
        # The user never named the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def load(path: str | os.PathLike[str]) -> Tree:
    try:
        with open(path, "rb") as file:
            chunks = [file.read(Tree.HEADER_LEN)]
            Tree.check_header(chunks[0])
            _check_size(os.fstat(file.fileno()).st_size)
            size = len(chunks[0])
            # A pipe has no size to ask for.
            while chunk := file.read(2**20):
                _check_size(size := size + len(chunk))
                chunks.append(chunk)
        return Tree.from_bytes(b"".join(chunks))
    except Failure as failure:
        raise _refusal("load", path, failure.args[1]) from None
    except OSError as error:
        raise _refusal("load", path, error.strerror or str(error)) from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Failure("input", f"a snapshot file may hold at most {MAX_BYTES:,} bytes", "")


def _refusal(verb: str, path: str | os.PathLike[str], cause: str) -> InputError:
    return InputError(f"cannot {verb} {printable(os.fsdecode(path))}: {cause}")
