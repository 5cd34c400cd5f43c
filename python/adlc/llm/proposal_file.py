"""The file that keeps a model's proposals, so that a rerun needs no model."""

import fcntl
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adlc.llm.question import Arguments, Purpose, Question
from adlc.model.documents import read_json, write_json
from adlc.model.errors import AdlcError
from adlc.model.fields import Fields, Location, read, write
from adlc.model.outputs import make_folder_for


@dataclass(frozen=True, slots=True, kw_only=True)
class _Entry:
    tool: str
    purpose: Purpose
    schema: str  # a digest
    model: str | None = None
    arguments: list[Any]


class ProposalFile:
    """Nothing in it is trusted. Several processes may add to it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries = self._read()

    def get(self, question: Question) -> list[Any] | None:
        """None if the question was never answered."""
        entry = self._entries.get(question.key)
        return None if entry is None else list(entry.arguments)

    def put(self, question: Question, model: str | None, proposals: list[Arguments]) -> None:
        tool, purpose, schema = question.key
        entry = _Entry(tool=tool, purpose=purpose, schema=schema, model=model, arguments=proposals)
        try:
            make_folder_for(self.path)
            # The folder is locked, since each write replaces the file.
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                self._entries = self._read() | {question.key: entry}
                entries = [self._entries[key] for key in sorted(self._entries)]
                write_json(self.path, {"format": 1, "proposals": write(entries)})
            finally:
                os.close(folder)
        except OSError as error:
            raise AdlcError(f"cannot save proposals in {self.path}: {error.strerror}") from None

    def _read(self) -> dict[tuple[str, Purpose, str], _Entry]:
        if not os.path.exists(self.path):
            return {}
        file = Fields(read_json(self.path), Location(str(self.path)), ["proposals"], format=1)
        entries = {}
        for value, place in file.each("proposals"):
            entry = read(_Entry, value, place)
            key = entry.tool, entry.purpose, entry.schema
            if key in entries:
                raise place.error("an earlier entry has the same tool, purpose and schema")
            entries[key] = entry
        return entries
