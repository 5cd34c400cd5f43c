"""Zip and tar files with any members at all, the same in every run."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz")
MEMBER = "packed.txt"
LINK = " -> "


def packed(name: str, members: Mapping[str, str]) -> bytes:
    """Of the type that `name` ends in. `members` are texts by path, or by "path -> target"."""
    if name.endswith(".zip"):
        return _zip(members)
    return _tar(members) if name.endswith(".tar") else gzip.compress(_tar(members), mtime=0)


def files_in(data: bytes) -> list[str]:
    """Empty if it is no archive."""
    with suppress(zipfile.BadZipFile, tarfile.TarError, zlib.error, OSError, EOFError, ValueError):
        if data.startswith(b"PK\3\4"):
            with zipfile.ZipFile(io.BytesIO(data)) as zipped:
                return [it.filename for it in zipped.infolist() if not it.is_dir()]
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            return [it.name.removeprefix("./") for it in tar if it.isfile()]
    return []


def _zip(members: Mapping[str, str]) -> bytes:
    with zipfile.ZipFile(written := io.BytesIO(), "w") as archive:
        for member, text in members.items():
            name, _, target = member.partition(LINK)
            entry = zipfile.ZipInfo(name)
            if target:
                entry.external_attr = (stat.S_IFLNK | 0o777) << 16
            archive.writestr(entry, target or text, zipfile.ZIP_DEFLATED)
    return written.getvalue()


def _tar(members: Mapping[str, str]) -> bytes:
    with tarfile.open(fileobj=(written := io.BytesIO()), mode="w") as archive:
        for member, text in members.items():
            name, _, target = member.partition(LINK)
            entry = tarfile.TarInfo(name)
            if target:
                entry.type, entry.linkname = tarfile.SYMTYPE, target
            else:
                entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return written.getvalue()
