"""From a journal's entries to the changes in HOME, or beside the server's code, that matter."""

from collections.abc import Iterator
from pathlib import Path

from adlc.arena.tree import Item
from adlc.lab.noise import SIDE_FILE, NoiseFilter, with_side_files
from adlc.lab.touched import Touched
from adlc.model.effect import StrayChange
from adlc.model.records import is_empty_store
from adlc.model.secret import credentials_in
from adlc.probes.sqlite import is_database


def stray_changes(touched: Touched, noise: NoiseFilter, site: Path) -> Iterator[StrayChange]:
    """Since the last look. A SQLite file has changed only if a row has."""
    journal, before = touched.journal, touched.journal.now
    for path in dict.fromkeys(SIDE_FILE.sub("", path) for path in journal.look()):
        sides = [
            [journal.item(entries, part) for part in with_side_files(path)]
            for entries in (before, journal.now)
        ]
        (old, *_), (new, *_) = sides
        has_other_rows = noise.has_other_rows(*sides) if old and new else None
        if not (old != new if has_other_rows is None else has_other_rows):
            continue
        spellings = touched.spellings(f"{site}/{path}")
        change = StrayChange(
            "modified" if old and new else "created" if new else "deleted",
            spellings[0],
            is_folder=new is not None and new.kind == "dir",
            is_empty=new is not None and (is_empty_store(new.data) or is_database(new.data)),
            credentials=tuple(sorted(_credentials(new) - _credentials(old))),
        )
        if touched.keeps(change, spellings):
            yield change


def _credentials(item: Item | None) -> set[str]:
    return set(credentials_in(item.data.decode("latin-1"))) if item else set()
