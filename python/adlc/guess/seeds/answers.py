"""The queue of answers to try, which each complaint adds to. It serves a call, or the start."""

import heapq
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from adlc.api.bodies import usual_body
from adlc.api.oauth import sign_in_answer
from adlc.api.shapes import lists_in
from adlc.guess.seeds.corrections import as_hinted, as_told, with_words
from adlc.guess.seeds.directories import ASKS_FOR_ROUTES, is_directory, past_preamble, with_entry
from adlc.guess.seeds.layouts import WEB_PAGE, as_declared, layouts, likely_names, with_columns
from adlc.guess.seeds.objections import Objection, objections_in
from adlc.mcp.messages import Tool
from adlc.model.answer import Answer, body_given, route_of
from adlc.model.pointer import words
from adlc.model.request import Request

LATEST = 3
"""How many of the last requests may be to blame."""

_OF_COLUMNS = re.compile(r"(?i)\b(field|column|propert(y|ie))s?\b")
_NONCE = re.compile(r"\b[\da-f]{16,}\b")
_UNREADABLE = re.compile(
    r"(?i)not valid JSON|unexpected token|invalid character|expecting value|JSONDecode"
    r"|'(list|str)' object has no|(list|string) indices must|<class '(list|str)'>"
)


class Basis(IntEnum):
    """What a guess rests on, the firmest first."""

    # The client names the route that it misses.
    LOOK_UP = -1
    # Another tool has accepted it.
    KNOWN = 0
    VALIDATOR = 1
    HINT = 2
    # The complaint stayed the same after the first correction.
    NEXT_VALUE = 3
    LAYOUT = 4
    WORDS = 5
    LONG_SHOT = 6


@dataclass(eq=False)
class Trial:
    """With these `answers`, the server sent `requests` and then made its `complaint`."""

    answers: tuple[Answer, ...]
    requests: Sequence[Request]
    complaint: str
    # How many guesses led here.
    depth: int = 0
    # A correction has been tried, and whether one made the complaint go away.
    is_corrected: bool = False
    is_met: bool = False

    @cached_property
    def objections(self) -> list[Objection]:
        return objections_in(self.complaint)

    @cached_property
    def is_misshapen(self) -> bool:
        """A guess has made the answer as a whole unreadable, which says nothing of any field."""
        is_whole = any(not it.at for it in self.objections) or _UNREADABLE.search(self.complaint)
        return bool(self.depth and is_whole)

    @property
    def gist(self) -> object:
        """Without the answer, which a complaint may quote, or what is new in each reply."""
        said = [(it.at, it.said) for it in self.objections]
        text = _NONCE.sub("", self.complaint[-3_000:])
        before, brace, rest = text.partition('{"')
        plain = before + rest.rpartition("}")[2] if before and brace else text
        return str(said or plain), frozenset(it.method + it.path for it in self.requests)

    @property
    def standing(self) -> tuple[bool, bool, bool, int]:
        """The highest is of the trial that came furthest, and whose complaint still stands."""
        is_pending = bool(self.objections) and not self.is_corrected
        return not self.is_misshapen, not self.is_met, not is_pending, self.depth


class Guess(NamedTuple):
    basis: Basis
    answer: Answer
    request: Request
    after: Trial

    @property
    def is_correction(self) -> bool:
        return self.basis <= Basis.NEXT_VALUE

    @property
    def is_needless(self) -> bool:
        """Another has met the validator. Of the values that it offers, any may yet do better."""
        told = self.after.objections
        is_settled = self.after.is_met and not any(it.choices[1:] for it in told)
        return self.basis is Basis.NEXT_VALUE and is_settled

    @property
    def answers(self) -> tuple[Answer, ...]:
        return (self.answer, *(it for it in self.after.answers if not it.fits(self.request)))


@dataclass
class AnswerGuesses:
    """The likeliest first, and each once. A complaint that is among those `heard` adds none."""

    tool: Tool = field(default_factory=lambda: Tool(""))
    arguments: Mapping[str, Any] = field(default_factory=dict)
    # The call's own, for which a route has a wildcard.
    values: Collection[str] = ()
    known: Sequence[Answer] = ()
    heard: set[object] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._queue: list[tuple[tuple[int, ...], Guess]] = []
        self._order = count()
        self._last: Guess | None = None
        self._liked: set[str] = set()

    def __iter__(self) -> Iterator[tuple[Answer, ...]]:
        tried: set[str] = set()
        while self._queue:
            _, guess = heapq.heappop(self._queue)
            if guess.is_needless:
                continue
            self._last, answers = guess, guess.answers
            if (key := str(sorted(json.dumps(it.to_json()) for it in answers))) not in tried:
                tried.add(key)
                yield answers

    def refused(self, trial: Trial) -> bool:
        """That is how the last guess went, or a first try. False if it brought nothing new."""
        if guess := self._last:
            trial.depth = guess.after.depth + 1
            guess.after.is_corrected |= guess.is_correction
            if guess.is_correction and trial.gist != guess.after.gist and not trial.is_misshapen:
                guess.after.is_met = True
        # With records in its lists, an answer has more to build on.
        key = trial.gist, any(lists_in(it.body) for it in trial.answers)
        if key in self.heard:
            return False
        self.heard.add(key)
        if not trial.objections:
            self._liked |= {it for it in words(trial.complaint[:200]) if len(it) > 3}
        newest = -next(self._order)
        # A provider may add fields to its tokens, but the other steps of a sign-in are fixed.
        open_to_guess = (it for it in past_preamble(trial.requests)[::-1] if not sign_in_answer(it))
        for request in list(dict.fromkeys(open_to_guess))[:LATEST]:
            route = route_of(request, self.values)
            for basis, body, status in self._candidates(trial, request):
                own = "/**" if is_directory(body) else route
                answer = Answer(request.method, own, status, body)
                rank = (basis, newest, next(self._order))
                heapq.heappush(self._queue, (rank, Guess(basis, answer, request, trial)))
        return True

    def _candidates(self, trial: Trial, request: Request) -> Iterator[tuple[Basis, Any, int]]:
        given = body_given(trial.answers, request)
        body = json.loads(json.dumps(usual_body(request) if given is None else given))
        if request.method == ASKS_FOR_ROUTES:
            entries = with_entry(body, trial.complaint, request)
            yield from ((Basis.LOOK_UP, it, request.status) for it in entries)
            if is_directory(body):
                return
        if given is None:
            # The latest has the most fields, and the first the fewest that suit only one tool.
            known = [it for it in self.known if it.fits(request)]
            yield from ((Basis.KNOWN, it.body, it.status) for it in (*known[-1:], *known[:1]))
        for basis, bodies in self._bodies(trial, request, body, is_first=given is None):
            yield from ((basis, it, request.status) for it in bodies if it not in (body, None))
        if re.search(r"\b200\b", trial.complaint[:300]) and request.may_write:
            yield from ((Basis.LAYOUT, body, status) for status in (201, 202, 204))

    def _bodies(
        self, trial: Trial, request: Request, body: Any, *, is_first: bool
    ) -> Iterator[tuple[Basis, Iterable[Any]]]:
        host, error, names = request.host, trial.complaint, likely_names(request, self.tool.name)
        told = [*as_told(body, trial.objections, host, self._liked)]
        yield Basis.VALIDATOR, told[:1]
        if trial.is_misshapen:
            return
        yield Basis.NEXT_VALUE, told[1:]
        yield Basis.HINT, with_entry(body, error, request)
        yield Basis.HINT, as_hinted(body, error, host, names)
        if not request.graphql:
            if is_first:
                yield Basis.HINT, as_declared(body, self.tool.output_schema, host)
            if "html" in error[:300].lower():
                yield Basis.HINT, [WEB_PAGE]
            if _OF_COLUMNS.search(error[:300]) and not trial.objections:
                yield Basis.HINT, with_columns(body)
            # A validator that names fields has accepted the layout.
            basis = Basis.LONG_SHOT if any(it.at for it in trial.objections) else Basis.LAYOUT
            yield basis, layouts(body, self.arguments, names, is_first=is_first)
        if not trial.objections:
            yield Basis.WORDS, with_words(body, error, host)
