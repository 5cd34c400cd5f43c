"""Which of the things that a call altered its arguments name or match.

Beside an item that it names exactly, a value matches no other, and an odd value is no pattern. To
name a folder explains its removal as a whole, and edits that keep every word.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from adlc.guess.about import guessed
from adlc.ledger.alterations import Alteration, Owner, texts_in
from adlc.ledger.ledger import Ledger
from adlc.ledger.stores import Fields
from adlc.model.effect import RowChange
from adlc.model.globs import is_named_by
from adlc.model.names import SIBLING, token
from adlc.model.path_patterns import ancestors
from adlc.model.place import looks_like_path
from adlc.model.placeholders import has_returned_id
from adlc.model.pointer import Pointer, key_of, walk, words

_LONGEST = 10_000
_SHORTEST_PART = 3


class Selection:
    """What some `calls`' arguments select. An `odd` value among them is no pattern."""

    def __init__(
        self,
        seen: Ledger,
        altered: Sequence[Alteration],
        calls: Iterable[Mapping[str, Any]],
        odd: object = None,
    ) -> None:
        self._seen, self._altered, self._odd = seen, altered, odd
        self._takes_patterns = guessed(seen).takes_patterns
        leaves = [leaf for arguments in calls for leaf in walk(arguments, items=100)]
        # The keys of a map may be names too.
        keys = (at[-1] for at, _ in leaves if isinstance(at[-1], str) and "." in at[-1])
        texts = (it.strip() for _, it in leaves if isinstance(it, str) and len(it) < _LONGEST)
        self.texts = [text for text in dict.fromkeys((*texts, *keys)) if text]
        self.numbers = [(key_of(at), it) for at, it in leaves if type(it) in (int, float)]
        # The words of a database's command, and the strings of a document that is given as text.
        phrases = (text for text in self.texts if text != odd and re.search(r'[ "]', text))
        self._quoted = {it.casefold() for text in phrases for it in re.findall(r'[^\s"]+', text)}
        self._paths = {path for text in self.texts for path in self._as_paths(text)}
        # Their id is that of the record that the call names, and they belong to another.
        self._of_other_parents = {it for it in altered if self._is_of_other_parent(it)}
        # By a path, a name or an id that stands for just that thing.
        self.named = {it for it in altered if self._names_file(it)} | self._named_records()
        self.named = self.named or {it for it in altered if self._names_otherwise(it)}
        self.selected = self.named | {it for it in altered if self._matches(it)}
        if not self._takes_patterns:
            self.selected -= _ruled_out(self.selected - self.named, leaves)

    @cached_property
    def has_named_by_id(self) -> bool:
        """Then the other arguments say what to do, and select nothing more."""
        return any(has_returned_id(value) for _, value in walk(self._seen.case.call.arguments, 1))

    def rules_out(self, it: Alteration) -> bool:
        """Whether the call tells it from the item that it names, whatever other values do."""
        is_beside = any(each.collection == it.collection for each in self.selected - {it})
        is_other = self._is_lost_sibling(it) or (is_beside and _is_sibling(it))
        return is_other or it in self._of_other_parents

    def _is_lost_sibling(self, it: Alteration) -> bool:
        return it.how == "deleted" and _is_sibling(it) and not self._takes_patterns

    def mentions(self, text: str) -> bool:
        """Whether `text` holds one of the arguments."""
        has_odd = isinstance(self._odd, str) and self._odd != "" and self._odd in text
        return has_odd or any(_holds(text, it) for it in self.texts)

    def names_folder_of(self, path: str) -> list[str]:
        return [it for it in (*ancestors(path), ".") if it in self._paths]

    def is_folder(self, value: object) -> bool:
        items = map(self._seen.old, self._as_paths(str(value)))
        return bool(value) and any(it and it.kind == "dir" for it in items)

    def _as_paths(self, text: str) -> Iterator[str]:
        workspace = str(self._seen.setting.workspace)
        for spelling in {text, unquote(text).replace("\\", "/")}:
            spelling = spelling.removeprefix("file://").replace("{workspace}", workspace)
            path = posixpath.normpath(spelling.replace(workspace, "."))
            yield from (path, path.lstrip("/") or path)
            for link in (path, *ancestors(path)):
                if (item := self._seen.old(link)) and item.kind == "symlink":
                    target = posixpath.join(posixpath.dirname(link), item.data.decode("latin-1"))
                    yield posixpath.normpath(target + path[len(link) :])

    def _names_file(self, it: Alteration) -> bool:
        """A store that is named is still judged by its records, if the call names one of those."""
        if it.record and self._has_other_values(it.path):
            return False
        if isinstance(it.effect, RowChange) and not all(map(looks_like_path, self.texts)):
            return False
        folder, name = posixpath.split(it.path)
        spelled = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\w)")
        # A path that leads to one file names no other of that name, but in a folder that is named.
        is_taken = any(posixpath.basename(p) == name and self._seen.old(p) for p in self._paths)
        is_spelled = "." in name and any(map(spelled.search, self.texts))
        return it.path in self._paths or (is_spelled and (not is_taken or folder in self._paths))

    def _has_other_values(self, store: str) -> bool:
        return any(self._record_values(it) for it in self._altered if it.path == store and it.old)

    def _record_values(self, it: Alteration) -> set[object]:
        """The arguments that are its name, its id or one of its fields."""
        if not it.record:
            return set()
        fields = it.old or it.new or {}
        own = unquote(it.record.rpartition("/")[2])
        cells = {cell.casefold() for cell in (own, *texts_in(fields))}
        found: set[object] = {text for text in self.texts if text.casefold() in cells}
        if isinstance(it.effect, RowChange) and it.effect.old is not None:
            found |= self._quoted & cells
        for key, number in self.numbers:
            last = "".join(words(key)[-1:]).removesuffix("s")
            is_id = last == "id" and str(number) == own and self._may_be_id_of(key, it)
            if is_id or any(fields.get(name) == number for name in {key, last} - {"id"}):
                found.add((key, number))
        return found

    def _may_be_id_of(self, key: str, it: Alteration) -> bool:
        """`project_id` is no issue's id, if a project has changed too."""
        fitting = {each.collection for each in self._altered if is_key_for(key, each)}
        return (not fitting or it.collection in fitting) and it not in self._of_other_parents

    def _is_of_other_parent(self, it: Alteration) -> bool:
        own = it.record.rpartition("/")[2]
        if not (it.record and it.old and any(str(number) == own for _, number in self.numbers)):
            return False
        namesakes = [
            each
            for each in self._altered
            if each.collection != it.collection and each.record.endswith(f"/{own}")
        ]
        references = (name for name, value in it.old.items() if str(value) != own)
        return any(is_key_for(name, each) for name in references for each in namesakes)

    def _names_otherwise(self, it: Alteration) -> bool:
        """A line by a whole word of it, or a file by its name without the ending."""
        if it.line:
            whole = (rf"(?i)(?<!\w){re.escape(text)}(?!\w)" for text in self.texts if text[2:])
            return any(re.search(pattern, it.old) for pattern in whole)
        stem = posixpath.splitext(posixpath.basename(it.path))[0]
        given = {*map(_slug, self.texts), *(str(number) for _, number in self.numbers)}
        return not it.record and it.how != "created" and _slug(stem) in given - {""}

    def _named_records(self) -> set[Alteration]:
        values = {it: self._record_values(it) for it in self._altered if it.how != "created"}
        counts = Counter((it.collection, value) for it in values for value in values[it])
        return {it for it in values if any(counts[it.collection, v] == 1 for v in values[it])}

    def _matches(self, it: Alteration) -> bool:
        """More loosely. Beside an argument that names one thing, such a match may be chance."""
        if it.line:
            is_named = any(each.collection == it.collection for each in self.named)
            is_in = self._is_in(it.old, is_name=is_named)
            return is_in and (bool(it.new) or self._takes_patterns or not is_named)
        if it.record:
            return self._matches_record(it)
        if any(self._is_glob_for(text, it.path) for text in self._paths):
            return True
        if any(not each.record for each in self.named):
            return False
        if it.owner is Owner.OTHER_CALL and self.mentions((it.old or b"").decode("latin-1")):
            return len(it.items) == 1  # A store holds several.
        stem, suffix = posixpath.splitext(posixpath.basename(it.path))
        names = {_slug(name) for name in (stem, stem + suffix, suffix, *it.path.split("/")[1:-1])}
        ids = {str(number) for _, number in self.numbers}
        if not names.isdisjoint({*map(_slug, self.texts), *ids} - {""}):
            return True
        return any(_holds(it.path, text) for text in self.texts if re.search(r"\d", text[7:]))

    def _is_in(self, text: str, *, is_name: bool = False) -> bool:
        """The name of an item refers to it only as a whole word."""
        is_name = is_name or any(it.how == "deleted" for it in self.named)
        if self._takes_patterns or not is_name:
            return self.mentions(text)
        stems = (posixpath.splitext(posixpath.basename(it))[0] for it in self.texts)
        whole = (rf"(?i)(?<![^\W_]){re.escape(it)}(?![^\W_])" for it in stems if it)
        spellings = (text, unquote(text))
        return any(re.search(pattern, it) for pattern in whole for it in spellings)

    def _matches_record(self, it: Alteration) -> bool:
        old = it.old or {}
        changed = texts_in({name: old[name] for name in it.changed_fields if name in it.new})
        if not self.has_named_by_id and any(map(self._is_in, changed)):
            return True
        if not self._takes_patterns and any(e.collection == it.collection for e in self.named):
            return False
        if self._is_lost_sibling(it):
            return False
        cells = (*it.record.split("/"), *texts_in(old))
        is_new_value = self.has_named_by_id and it.new and not self._takes_patterns
        is_part = not is_new_value and any(map(self.mentions, cells))
        is_pattern = any(self._is_glob_for(text, cell) for text in self.texts for cell in cells)
        is_in_table = it.record.split("/")[0] in self.texts
        return is_part or is_pattern or is_in_table or bool(self._record_values(it))

    def _is_glob_for(self, text: str, path: str) -> bool:
        if text == self._odd or not re.search(r"[*?\[{]", text):
            return False
        names = (path, posixpath.basename(path))
        return any(is_named_by(name, [text[:200].removeprefix("**/")]) for name in names)


def _ruled_out(matching: set[Alteration], given: list[tuple[Pointer, Any]]) -> set[Alteration]:
    """The records that differ from an argument in its own field, where another does not."""
    values: dict[str, set[str]] = {}
    for pointer, text in (leaf for leaf in given if isinstance(leaf[1], str)):
        values.setdefault(key_of(pointer), set()).add(text.casefold())

    def differs(fields: Fields) -> bool:
        texts = {key: it for key, it in fields.items() if key in values and isinstance(it, str)}
        return any(text.casefold() not in values[key] for key, text in texts.items())

    last = {it: it.new or it.old for it in matching if it.record and it.old}
    fitting = {(it.collection, *it.old) for it in last if not differs(last[it])}
    return {it for it in last if (it.collection, *it.old) in fitting and differs(last[it])}


def _is_sibling(it: Alteration) -> bool:
    return token(SIBLING, 0) in f"{it.record} {it.old}".lower()


def _holds(text: str, value: str) -> bool:
    """A path stands for its file's name too, as it does in a link."""
    stem = posixpath.splitext(posixpath.basename(value))[0]
    parts = (it.casefold() for it in (value, stem) if len(it) >= _SHORTEST_PART)
    return any(part in text.casefold() for part in parts)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_key_for(key: str, it: Alteration) -> bool:
    """Whether a name such as `project_id` begins as the record's collection does."""
    stem = "".join(words(key)[-2:-1])[:5]
    return bool(it.record and stem) and stem in "".join(it.collection[1:]).casefold()
