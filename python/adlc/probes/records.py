"""A JSON or JSON Lines file, watched by its records."""

import json
import os
from pathlib import Path

from adlc.model.diff import Diff
from adlc.model.errors import ProbeError
from adlc.model.records import MAX_BYTES, Records, record_diff, records_in

SUFFIXES = (".json", ".jsonl", ".ndjson")


class RecordsProbe:
    """A file that is missing or empty has no records."""

    def __init__(self, path: Path, name: str) -> None:
        self.name, self.files = name, (Path(os.path.realpath(path.parent), path.name),)

    def capture(self) -> Records:
        try:
            with open(os.open(self.files[0], os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
                data = file.read(MAX_BYTES + 1) or b""
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise ProbeError(f"cannot read {self.name}: {error.strerror}") from None
        if (records := records_in(data) if data.strip() else {}) is None:
            raise ProbeError(
                f"{self.name} is not JSON or JSON Lines of up to {MAX_BYTES >> 20} MiB"
            )
        return records

    def diff(self, before: Records, after: Records) -> Diff:
        return record_diff(before, after)

    def read(self, state: Records, path: str) -> bytes | None:
        return json.dumps(state[path], ensure_ascii=False).encode() if path in state else None
