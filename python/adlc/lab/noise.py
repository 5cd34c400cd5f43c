"""The one classifier of noise: which effects mean nothing, and why."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from adlc.arena.image import Image
from adlc.checks import git_noise
from adlc.lab.archives import differs_only_in_times
from adlc.lab.bookkeeping import Bookkeeping
from adlc.lab.browser import Browser
from adlc.lab.target import Learned
from adlc.model.effect import (
    BlockedWrite,
    Effect,
    FileChange,
    Read,
    RowChange,
    StateChange,
    StrayChange,
    outlines,
)
from adlc.model.habit import habit_of
from adlc.model.ignore import PathRules
from adlc.model.layout import in_arena
from adlc.model.place import Place
from adlc.model.records import differs_only_in_fresh_times, record_diff, records_in
from adlc.model.verdict import changes_in

_KEPT_REASONS = 50
_NAMED_PLACES = 5
_OF_BROWSER = "the browser's profile, and what it sends for its own sake"


class Sorted(NamedTuple):
    changes: tuple[StateChange, ...]
    noise: Mapping[StateChange, str]


class Noise:
    """`reasons` gathers, for the report, why effects were taken for noise."""

    def __init__(
        self,
        rules: Iterable[str],
        learned: Learned,
        original: Image,
        reasons: dict[str, None],
        browser: Browser,
    ) -> None:
        self.browser = browser
        self.rules, self._learned, self._reasons = PathRules(rules), learned, reasons
        self.bookkeeping = Bookkeeping(original, learned.bookkeeping)

    def sort(
        self, found: Iterable[tuple[StateChange, str | None]], before: Image, after: Image
    ) -> Sorted:
        """Each change comes with the database whose pages are all that it changed, if any."""
        changes, noise = [], {}
        for change, database in found:
            if why := self._reason(change, database, before, after):
                noise[change] = why
                self.note(why)
            else:
                changes.append(change)
        return Sorted(tuple(changes), noise)

    def keeps(self, effect: Effect) -> bool:
        """For an effect beyond the arena."""
        if isinstance(effect, StrayChange | BlockedWrite) and self.is_habit(effect):
            return False
        if why := self._by_rule(effect) or self._by_browser(effect):
            self.note(why)
        return not why

    def keeps_file(
        self, effect: Read | StrayChange | BlockedWrite, spellings: Sequence[str]
    ) -> bool:
        """A rule may use any of the spellings of its path."""
        return all(self.keeps(replace(effect, path=path)) for path in spellings)

    def is_habit(self, effect: Effect) -> bool:
        return habit_of(effect) in (self._learned.habits or ()) or self.browser.owns(effect)

    def note(self, why: str) -> None:
        if len(self._reasons) < _KEPT_REASONS:
            self._reasons[why] = None

    def _reason(
        self, change: StateChange, database: str | None, before: Image, after: Image
    ) -> str | None:
        if why := self._by_rule(change) or self._by_browser(change):
            return why
        if database:
            return f"{database}: its pages changed, but no row did"
        if not change.is_outside and Place(change.place).is_git_note:
            return git_noise.NOTES
        if isinstance(change, FileChange) and change.kind == "modified":
            old, new = (image.items[in_arena(change.path)] for image in (before, after))
            is_alike = (old.kind, old.mode) == (new.kind, new.mode)
            if is_alike and (why := self._by_content(change, old.data, new.data)):
                return why
        return self.bookkeeping.reason(change, before, after)

    def _by_content(self, change: FileChange, old: bytes, new: bytes) -> str | None:
        if Place(change.path).is_in_git("index"):
            return git_noise.REFRESHED if git_noise.stages_the_same(old, new) else None
        if not change.is_outside and differs_only_in_times(old, new):
            return "zip-based files that were saved again with only new timestamps"
        if not change.is_outside and differs_only_in_fresh_times(old, new):
            return "JSON files in which only timestamps were updated"
        was, now = (records_in(it) if self.rules.name_rows else None for it in (old, new))
        if was is None or now is None:
            return None
        changed = changes_in(record_diff(was, now), change.path)
        records = [RowChange(it.kind, it.path, change.path, True) for it in changed]
        rules = [record.rule_in(self.rules) for record in records]
        if not (rules and rules[0] and all(rules)):
            return None
        return self._covered(replace(records[0], path=records[0].table), rules[0])

    def _by_browser(self, effect: Effect) -> str | None:
        return _OF_BROWSER if self.browser.owns(effect) else None

    def _by_rule(self, effect: Effect) -> str | None:
        rule = effect.rule_in(self.rules)
        return rule and self._covered(effect, rule)

    def _covered(self, effect: Effect, rule: str) -> str:
        """Names the first few places that each rule hides."""
        ending = f", by the ignore rule {rule}"
        if (rest := f"further changes{ending}") in self._reasons:
            return rest
        [place] = outlines([effect])
        # A copy, since the spare server's thread adds reasons too.
        named = [reason for reason in self._reasons.copy() if reason.endswith(ending)]
        return place + ending if place + ending in named or len(named) < _NAMED_PLACES else rest
