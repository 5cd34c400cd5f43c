"""What to try next, given how a call was refused."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from adlc.guess.replies import quoted
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.corrections import corrected, with_missing
from adlc.guess.seeds.examples import described_urls, is_harmless
from adlc.guess.seeds.paths import types_in, with_samples
from adlc.guess.seeds.values import EMAIL, acts_as_path
from adlc.model.placeholders import is_returned
from adlc.model.pointer import Pointer, key_of, replaced, walk, words

_LISTED = re.compile(
    r"\b(?:one of|available|valid|allowed|supported|expected|options|choices|choose from|must be"
    r"|use)(?: \w+){0,3}\s*:\s*([^\n]{1,200})|"
    r"(?:one of|must be|did you mean|such as|e\.g\.,?|(?:valid|allowed|available|supported) \w+ are"
    r"|choose from|(?:use|like|try|choose|only|expected)(?= ['\"`]| \w+, \w+,? (?:or )?\w))"
    r" ([^\n]{1,200})",
    re.I,
)
_LACKS = re.compile(
    r"(?i)\b(is|are) (required|missing|needed)|\brequires\b|\b(must|please) (provide|specify)"
    r"|must be (provided|specified|given)|missing (required )?(argument|parameter|field)"
)
_MISSING = re.compile(r"(?i)ENOENT|no such file|not ?found|(not|n't) exist")
_MISMATCH = re.compile(r"(?i)match|expected|equal|same (length|size|number)")
_OF_EMAIL = re.compile(r"(?i)\be-?mail")
_ENDING = re.compile(r"\bends? (?:with|in) ['\"`]?(\.\w{1,8})\b")
_OPTIONS_TRIED = 12
_BY_VALUE, _BY_NAME, _UNBLAMED = 0.6, 1.3, 4.0


@dataclass(frozen=True, slots=True)
class Repair:
    """Arguments that differ at `pointer`. The cheapest repair is tried first."""

    cost: float
    pointer: Pointer
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Complaint:
    """An error reply, or no text if the call was only idle, and the arguments that drew it."""

    text: str
    arguments: dict[str, Any]

    @cached_property
    def blamed(self) -> dict[Pointer, float]:
        """The arguments that it points at, by quoting their value or by naming them."""
        found = {}
        for pointer, value in walk(self.arguments, items=1):
            if self._is_of_lack and not self.names(key_of(pointer)):
                continue
            if isinstance(value, str) and len(value) > 1 and self._quotes(value):
                found[pointer] = _BY_VALUE if self.names(key_of(pointer)) else _BY_VALUE + 0.4
            elif isinstance(value, dict) and any(map(self._refusals.__contains__, value)):
                found[pointer] = _BY_VALUE
            elif self.names(key_of(pointer)):
                found[pointer] = _BY_NAME
        return found

    @property
    def gist(self) -> tuple[str, frozenset[Pointer]]:
        """What is left without the values that it quotes. A new gist may mean progress."""
        text = self.text[:600]
        values = {v for _, v in walk(self.arguments, items=1) if isinstance(v, str)}
        names = {part for value in values for part in (value, posixpath.basename(value)) if part}
        for name in sorted(names, key=lambda name: (-len(name), name)):
            text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "", text, flags=re.I)
        bare = re.sub(r"\{workspace\}|(['\"`])[^'\"`]*\1|[\W\d]+", "", text)[:120]
        return bare, frozenset(p for p, blame in self.blamed.items() if blame < _BY_NAME)

    def names(self, key: str) -> bool:
        """In any spelling: `branchName` as "branch name", and `col` as "column"."""
        parts = [re.escape(it) + ("[a-z]{0,4}" if len(it) == 3 else "") for it in words(key[:200])]
        spelled = "[_ -]?".join(parts)
        return bool(parts and re.search(rf"(?<!\w){spelled}s?(?!\w)", self.text, re.I))

    @cached_property
    def _is_of_lack(self) -> bool:
        """It asks for another argument. The values that it quotes only say when."""
        return bool(_LACKS.search(self.text[:300]))

    def repairs(self, builder: Builder) -> Iterator[Repair]:
        arguments = self.arguments
        # A complaint that quotes a value is about that value; nothing else is worth changing.
        is_pointed = any(blame < _BY_NAME for blame in self.blamed.values())
        for pointer, value in walk(arguments, items=1):
            blame = self.blamed.get(pointer, _UNBLAMED)
            if is_pointed and blame >= _BY_NAME:
                continue
            told = self._told(builder, pointer, value)
            # What is wrong inside a document is told by its place there, not by the argument.
            blame = min(blame, _BY_VALUE) if told[:1] and told[0][:2] in ('{"', "[{") else blame
            for rank, text in enumerate(told):
                yield Repair(blame - 0.5 + rank, pointer, replaced(arguments, pointer, text))
            if isinstance(value, str) and _OF_EMAIL.search(self.text[:300]):
                yield Repair(min(blame, 2), pointer, replaced(arguments, pointer, EMAIL))
            for ending in _ENDING.findall(self.text[:300])[:1] if isinstance(value, str) else ():
                yield Repair(blame, pointer, replaced(arguments, pointer, value + ending))
            options = builder.options(pointer, builder.node_at(arguments, pointer))
            others = [option for option in options if option != value]
            others = others[: 3 if told and is_pointed else _OPTIONS_TRIED]
            step = 1.5 if blame == _UNBLAMED else 0.7
            for rank, option in enumerate(others, 2 if isinstance(value, list) else 0):
                yield Repair(blame + rank * step, pointer, replaced(arguments, pointer, option))
        yield from self._recounted()
        # A validator may know of fields that the schema leaves open.
        if (completed := with_missing(arguments, self.text)) != arguments:
            yield Repair(0, ("",), completed)
        together = arguments
        for position, pointer in enumerate(builder.absent(arguments)):
            key = key_of(pointer)
            is_asked_for = self.names(key) or self.names("at least one")
            is_hinted = self._is_of_lack and any(map(self.names, words(key)))
            if is_asked_for or is_hinted or not is_pointed:
                options = builder.options(pointer, builder.node_at(arguments, pointer))
                start = 0.2 + is_pointed if is_asked_for else 1 if is_hinted else 3
                for rank, option in enumerate(options[:3]):
                    cost = start + rank * (0.7 if self._is_of_lack else 2) + position * 0.01
                    yield Repair(cost, pointer, replaced(arguments, pointer, option))
                if options and self._is_of_lack and self.names(key):
                    # It may want all that it names, or only the first few.
                    is_first = together is arguments
                    together = replaced(together, pointer, options[0])
                    if not is_first:
                        yield Repair(0.1, ("",), together)

    def _recounted(self) -> Iterator[Repair]:
        """Of two numbers that do not match, one may be in a text, or be the length of a list."""
        found = re.findall(r"(?<![\w.])\d{1,3}(?![\w.])", self.text[:300])
        if len(found) != 2 or not _MISMATCH.search(self.text):
            return
        for old, new in (found, found[::-1]):
            for pointer, value in walk(self.arguments, items=1):
                other = value
                if isinstance(value, str) and "{" not in value:
                    other = re.sub(rf"(?<!\d){old}(?!\d)", new, value)
                elif isinstance(value, list) and len(value) == int(old):
                    other = (value * int(new))[: int(new)]
                if other != value:
                    yield Repair(0.3, pointer, replaced(self.arguments, pointer, other))

    def _told(self, builder: Builder, pointer: Pointer, value: Any) -> list[str]:
        """Values that the complaint itself suggests for an argument."""
        node = builder.tool.schema.at(self.arguments, pointer)
        if not isinstance(value, str) or "enum" in node or node["type"] != "string":
            return []
        if "://" in value and builder.known.is_sealed_off:
            return [url for url in described_urls(self.text) if url != value]
        if documents := self._documents(value):
            return documents
        if acts_as_path(pointer, node, builder.tool):
            stem, suffix = posixpath.splitext(value)
            endings = types_in(self.text.replace(posixpath.basename(value) or "\0", ""))[:3]
            is_missing = bool(_MISSING.search(self.text)) and suffix in (endings or [suffix])
            endings = [suffix] if is_missing and suffix else endings
            files = with_samples(builder.known.files, endings)
            start = "{workspace}/" if value.startswith("{workspace}") else ""
            there = (start + path for ending in endings for path in files if path.endswith(ending))
            renamed = [stem + ending for ending in endings]
            told = [*islice(there, 1), *renamed] if is_missing or suffix not in endings else []
            return [path for path in told if path != value]
        # Only a part may be wrong, as the sheet is in `Data!A1`.
        parts = [part for part in self._refusals if part != value and _has_word(value, part)]
        return [value.replace(parts[0], text) if parts else text for text in self.suggestions[:4]]

    def _documents(self, value: str) -> list[str]:
        """For a text that is parsed as JSON: some JSON, and then that with what is asked of it."""
        try:
            body = json.loads(value) if value[:1] in ("{", "[") else None
        except (ValueError, RecursionError):
            body = None
        if body is not None and not is_returned(value):
            return [json.dumps(it) for it in islice(corrected(body, self.text, "", ()), 1)]
        is_parsed = re.search(
            r"(?i)(valid|pars\w+|decod\w+) (as )?JSON|JSON.?(pars|decod)", self.text
        )
        return ['{"name": "sample"}', '[{"name": "sample"}]'] if is_parsed else []

    def _quotes(self, value: str) -> bool:
        if any(value == part or _has_word(value, part) for part in self._refusals):
            return True
        name = posixpath.basename(value) if value.startswith("{workspace}/") else value
        is_there = re.search(rf"(?<!\w){re.escape(name[:200])}(?!\w)", self.text, re.I)
        return bool(is_there) and not any(value in text for text in self.suggestions)

    @cached_property
    def suggestions(self) -> list[str]:
        """Values that it lists, as in "must be one of: a, b"."""
        found: list[str] = []
        for items in (match[1] or match[2] for match in _LISTED.finditer(self.text)):
            pieces = (piece.strip(" .?[]()") for piece in re.split(r",|\||\bor\b|\. ", items))
            found += quoted(items) or [piece for piece in pieces if 0 < len(piece.split()) < 3]
        return [text for text in dict.fromkeys(found) if is_harmless(text)]

    @cached_property
    def _refusals(self) -> list[str]:
        return [text for text in quoted(self.text) if text not in self.suggestions]


def _has_word(value: str, part: str) -> bool:
    return len(part) > 1 and bool(re.search(rf"(?<![\w:/]){re.escape(part)}(?![\w.])", value))
