"""A small git repository, written without git so that it is the same everywhere."""

import hashlib
import struct
import zlib
from collections.abc import Mapping, Sequence

REMOTE, ORIGIN = "sample.git", "origin"
"""The folder of the sample remote, and its name."""
AHEAD = "sample-ahead"
"""A branch that has one more commit."""

_WHO = b"Sample <sample@example.invalid> 1700000000 +0000"
_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n"

Files = Mapping[str, bytes]


def repository(commits: Sequence[Files], staged: Files) -> dict[str, bytes]:
    """The files of a `.git` folder with the branches `main` and `feature` at the last commit."""
    files: dict[str, bytes] = {}

    def store(kind: bytes, body: bytes) -> bytes:
        whole = b"%s %d\0%s" % (kind, len(body), body)
        name = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        files[f"objects/{name[:2]}/{name[2:]}"] = zlib.compress(whole)
        return bytes.fromhex(name)

    def blobs(tree: Files) -> list[tuple[bytes, bytes]]:
        return [(name.encode(), store(b"blob", tree[name])) for name in sorted(tree)]

    head = b""
    for number, commit in enumerate(commits, 1):
        tree = store(b"tree", b"".join(b"100644 %s\0%s" % entry for entry in blobs(commit)))
        parent = b"parent %s\n" % head if head else b""
        body = b"tree %s\n%sauthor %s\ncommitter %s\n\nCommit %d\n"
        head = store(b"commit", body % (tree.hex().encode(), parent, _WHO, _WHO, number))
        head = head.hex().encode()
    index = _index(blobs(staged))
    branches = {f"refs/heads/{name}": head + b"\n" for name in ("main", "feature")}
    return {
        **files,
        **branches,
        "HEAD": b"ref: refs/heads/main\n",
        "config": _CONFIG,
        "index": index,
    }


def _index(entries: Sequence[tuple[bytes, bytes]]) -> bytes:
    """Version 2 of the index format, with no cached times or sizes."""
    body = b"DIRC" + struct.pack(">II", 2, len(entries))
    for name, blob in entries:
        entry = struct.pack(">24xI12x20sH", 0o100644, blob, len(name)) + name
        body += entry + b"\0" * (8 - len(entry) % 8)
    return body + hashlib.sha1(body, usedforsecurity=False).digest()


def staged_entries(index: bytes) -> list[bytes] | None:
    """What an index stages, without the file times that it caches. None if that is not known."""
    if index[:8] not in (b"DIRC\0\0\0\2", b"DIRC\0\0\0\3", b"DIRC\0\0\0\4"):
        return None
    # Only the repository's settings say whether its objects are named by SHA-1 or SHA-256.
    return next((it for size in (20, 32) if (it := _entries(index, size)) is not None), None)


def _entries(index: bytes, hash_size: int) -> list[bytes] | None:
    entries, at, length, is_packed = [], 12, 0, index[7] == 4
    for _ in range(int.from_bytes(index[8:12])):
        flags = int.from_bytes(index[at + 40 + hash_size : at + 42 + hash_size])
        name = at + hash_size + (44 if flags & 0x4000 else 42)
        # A packed name starts with how many bytes to drop from the one before it.
        dropped, goes_on = -1, is_packed
        while goes_on and name < len(index) and dropped <= length:
            dropped, goes_on = (dropped + 1) << 7 | index[name] & 127, index[name] > 127
            name += 1
        end = index.find(b"\0", name)
        length = end - name + (length - dropped if is_packed else 0)
        if end < 0 or flags & 0xFFF != min(length, 0xFFF):
            return None
        entries.append(index[at + 24 : at + 28] + index[at + 40 : end])
        at = end + 1 if is_packed else at + (end - at + 8) // 8 * 8
    end = len(index) - hash_size
    while at < end:
        kind, after = index[at : at + 4], at + 8 + int.from_bytes(index[at + 4 : at + 8])
        # Extensions in capitals are caches. A split index keeps its deletions in another.
        entries += [] if kind[:1].isupper() else [index[at:after]]
        at = after
    digest = hashlib.new(
        "sha1" if hash_size == 20 else "sha256", index[:end], usedforsecurity=False
    )
    return entries if at == end and index[end:] in (digest.digest(), bytes(hash_size)) else None
