"""What a tool's name and description suggest about what it does."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from adlc.mcp.declared import DeclaredTool
from adlc.model.pointer import words

_VERBS = {
    "reads": "get list read search find show describe view cat head tail grep glob stat status "
    "diff count check inspect look lookup preview fetch select tree info browse trace blame",
    "creates": "create make new init initialize add write save put store insert import upload "
    "mkdir touch set generate register remember export append",
    "edits": "edit update modify replace patch change apply sort merge commit checkout reset "
    "restore revert stage unstage transform chmod toggle mark complete prepend convert",
    "moves": "move rename copy duplicate clone mv cp",
    "deletes": "delete remove drop clear erase purge rm rmdir unlink forget clean cleanup wipe "
    "trash empty prune",
}
_KIND_OF = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}
# A name or a description that starts with one of these promises a change, whatever else it says.
_LASTING = frozenset(
    "write save store append delete remove persist record archive publish rename update upsert "
    "insert overwrite upload submit assign backup log".split()
)
_SENDS = frozenset(
    "send post reply comment invite notify charge pay refund transfer trigger book place "
    "close cancel approve".split()
)
_SAVES = frozenset({"save", "flush", "commit", "sync", "close", "persist"})
_OPENS = frozenset("open load use switch connect start begin attach activate login".split())
_OPERATIONS = frozenset("mode action operation op command subcommand method type kind".split())
_CONVERTS = re.compile(
    r"(?i)\b(convert|conversion|render|transform|compile|translate|prettif|beautif|minif|reformat)"
)
_TO = frozenset("to html markdown md text json yaml xml csv pdf rst latex".split())
_FILLER = frozenset({"or", "and", "to", "from", "by", "with", "of", "in", "a", "the"})
_SPARES = re.compile(
    r"\b(never|not|without|refuses? to|won't)\s+(\w+\s+)?(overwrit|replac|clobber)"
    r"|\bexists?\b[^.]{0,40}\b(fail|error|refus|reject)|\b(fail|error|refus|reject)[^.]{0,60}\bexists?\b",
    re.I,
)
_OVERWRITES = re.compile(r"overwrit|replac|clobber", re.I)
_MAKES_NEW = frozenset("create make new init initialize add insert register".split())
_REPLACES = re.compile(r"overwrit|replac|clobber|reset|upsert|update|\bsets?\b", re.I)
_UNIQUE = re.compile(
    r"(?i)(must|should|needs? to) (be|match|appear|occur)[^.]{0,30}(unique|once|exactly one)"
    r"|\b(a|the) unique (string|text|match|occurrence)|uniquely"
    r"|(fail|error|refus)\w* (if|when)[^.]{0,50}(multiple|more than on|not unique)"
)
_OF_NETWORK = frozenset(
    "url uri http https host hostname remote web internet online download upload endpoint "
    "api".split()
)
_CLAUSE_START = re.compile(r"(?:^|[.;]\s|\b(?:and|or|then|also|will|it)\s)\s*(?=([a-z]+))")
SETUP_WORTH = {"create": 1, "write": 1.6, "import": 1.2}
ABOUT_SQL = re.compile(r"sql|database|postgres", re.I)


@dataclass(frozen=True)
class ToolProfile(DeclaredTool):
    """A tool with what its name and its description suggest, unless a call shows otherwise."""

    # What its seed was seen to do.
    observed: Literal["creates", "changes"] | None = None

    @cached_property
    def verb(self) -> str:
        return next((word for word in words(self.name) if word in _KIND_OF), "")

    @property
    def kind(self) -> str:
        """A key of `_VERBS`, or "" if the name gives no hint."""
        kind = _KIND_OF.get(self.verb, "")
        if self.observed == "creates" and kind not in ("edits", "moves"):
            return "creates"
        return "" if self.observed and kind == "reads" else kind

    @cached_property
    def nouns(self) -> frozenset[str]:
        others = (word for word in words(self.name) if word != self.verb and word not in _FILLER)
        return frozenset(map(singular, others))

    @cached_property
    def writes(self) -> bool | None:
        """Whether a call that works should change something. None if there is no telling."""
        if self.is_read_only:
            return False
        if self.observed:
            return True
        if self.declared.annotations.get("readOnlyHint") is False or self.is_destructive:
            return None if self.kind == "reads" else True
        if self.kind:
            return self.kind != "reads"
        name, about = words(self.name), words(self.declared.description[:40])
        # Alone, `log` or `archive` is as likely a noun.
        openings = name[: len(name) > 1] + [singular(word) for word in about[:1]]
        return True if _LASTING.intersection(openings) else None

    @property
    def acts(self) -> bool:
        """Whether it is meant to make something happen, here or behind an API."""
        return not _SENDS.isdisjoint(words(self.name)) if self.writes is None else self.writes

    @property
    def speaks_only_of_reading(self) -> bool:
        """Its name says that it reads, and neither that nor its description tells of more."""
        acts = {verb for verb, kind in _KIND_OF.items() if kind != "reads"} | _LASTING | _SENDS
        verbs = _CLAUSE_START.findall(self.declared.description[:2_000].lower())
        return (
            self.kind == "reads"
            and (acts | _OPENS | {"select"}).isdisjoint(words(self.name))
            and acts.isdisjoint(map(singular, verbs))
        )

    @property
    def mentions_network(self) -> bool:
        """Some value, such as a URL in place of a path, may make it reach a host."""
        arguments = self.declared.schema.get("properties"), self.declared.schema.get("$defs")
        said = f"{self.name} {self.declared.description} {arguments}"
        return not _OF_NETWORK.isdisjoint(map(singular, words(said[:20_000])))

    @property
    def saves(self) -> bool:
        """Whether its name says that it writes out what other tools have done in memory."""
        return not _SAVES.isdisjoint(words(self.name))

    @property
    def opens(self) -> bool:
        """Whether its name says that it prepares something for other tools to work on."""
        return not _OPENS.isdisjoint(words(self.name))

    @property
    def wants_one_match(self) -> bool:
        return bool(_UNIQUE.search(f"{self.declared.description} {self.declared.schema}"[:10_000]))

    @cached_property
    def converts(self) -> bool:
        """Whether what it writes is meant to differ from the text that it was given."""
        opening = " ".join([*words(self.name), *words(self.declared.description[:200])[:2]])
        formats = [name for name in self.argument_names if "format" in words(name)]
        return bool(_CONVERTS.search(opening) or formats[1:] or {"to"} < {*words(self.name)} & _TO)

    @property
    def spares_existing(self) -> bool:
        """Whether a user would count on an existing target being left alone."""
        text = self.declared.description
        if _SPARES.search(re.sub(r"(not|n't) (already )?exists?", "", text)):
            return True
        return self.verb in ("move", "rename", "mv") and not _OVERWRITES.search(text)

    @property
    def should_add(self) -> bool:
        """Whether a user would count on it to keep what its last call stored."""
        return self.only_adds or self.makes_new_things or self.verb in ("append", "remember")

    @property
    def makes_new_things(self) -> bool:
        """Whether nothing in its name, description or hints warns that it may replace one."""
        text = f"{self.name} {self.declared.description}"
        return self.verb in _MAKES_NEW and not self.is_destructive and not _REPLACES.search(text)


def kind_of(name: str) -> str:
    """As `ToolProfile.kind`, for any name."""
    return next((_KIND_OF[word] for word in words(name) if word in _KIND_OF), "")


def is_operation(key: str, choices: list[Any]) -> bool:
    """Whether an argument with these values chooses what is done, rather than a detail of it."""
    if all(isinstance(choice, bool) for choice in choices):
        return kind_of(key) not in ("", "reads") or bool(_OVERWRITES.search(key))
    verbs = [choice for choice in choices if kind_of(str(choice))]
    return key.lower() in _OPERATIONS or len(verbs) > max(1, len(choices) / 2)


def singular(word: str) -> str:
    return re.sub(r"ies$", "y", word) if word.endswith("ies") else re.sub(r"(?<=\w\w)s$", "", word)
