"""The file that keeps a model's proposals, so that a rerun needs no model."""

import fcntl
import os
from pathlib import Path
from typing import Any

from adlc.llm.question import Arguments, Purpose, Question
from adlc.model.documents import read_json, write_json
from adlc.model.errors import AdlcError
from adlc.model.fields import Fields, Location
from adlc.model.outputs import make_folder_for

_KEYS = ("tool", "purpose", "schema", "model", "arguments")


class ProposalFile:
    """Nothing in it is trusted. Several processes may add to it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries = self._read()

    def get(self, question: Question) -> list[Any] | None:
        """None if the question was never answered."""
        entry = self._entries.get(question.key)
        return None if entry is None else list(entry["arguments"])

    def put(self, question: Question, model: str | None, proposals: list[Arguments]) -> None:
        entry = dict(zip(_KEYS, (*question.key, model, proposals), strict=True))
        try:
            make_folder_for(self.path)
            # The folder is locked, since each write replaces the file.
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                self._entries = self._read() | {question.key: entry}
                entries = [self._entries[key] for key in sorted(self._entries)]
                write_json(self.path, {"format": 1, "proposals": entries})
            finally:
                os.close(folder)
        except OSError as error:
            raise AdlcError(f"cannot save proposals in {self.path}: {error.strerror}") from None

    def _read(self) -> dict[tuple[str, Purpose, str], dict[str, Any]]:
        if not os.path.exists(self.path):
            return {}
        file = Fields(read_json(self.path), Location(str(self.path)), ("format", "proposals"))
        file.check_format(1)
        entries = {}
        for value, place in file.each("proposals"):
            fields = Fields(value, place, _KEYS)
            key = fields.get("tool", str), fields.get("purpose", Purpose), fields.get("schema", str)
            if key in entries:
                raise place.error("an earlier entry has the same tool, purpose and schema")
            rest = fields.get("model", str, None), fields.get("arguments", list[Any])
            entries[key] = dict(zip(_KEYS, (*key, *rest), strict=True))
        return entries
