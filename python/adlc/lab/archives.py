"""Telling a zip file that was only saved again from one whose content changed."""

import io
import re
import zipfile
import zlib

_TIME = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?")
# Where office formats keep the time of the last save.
_PROPERTIES = re.compile(r"docProps/[^/]+|meta\.xml")
_MAX_PROPERTIES = 2**16


def differs_only_in_times(old: bytes, new: bytes) -> bool:
    """Such a change shows or not as the clock ticks, so counting it would make runs differ."""
    if not (old.startswith(b"PK\3\4") and new.startswith(b"PK\3\4")):
        return False
    try:
        return _members(old) == _members(new)
    except (zipfile.BadZipFile, zlib.error, OSError, ValueError, RuntimeError, EOFError):
        return False


def _members(data: bytes) -> list[tuple[str, object]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [
            (member.filename, _TIME.sub(b"", archive.read(member)))
            if _PROPERTIES.fullmatch(member.filename) and member.file_size < _MAX_PROPERTIES
            else (member.filename, (member.CRC, member.file_size))
            for member in archive.infolist()
        ]
