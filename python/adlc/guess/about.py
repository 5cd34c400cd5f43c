"""All that words suggest about one ledger. Checks get their guesses only from `guessed`."""

import re
from dataclasses import dataclass

from adlc.api.oauth import is_sign_in
from adlc.guess import arrival, bookkeeping, files, replies
from adlc.guess.arguments import is_command, is_statement, takes_patterns
from adlc.guess.tool import ToolProfile
from adlc.ledger.ledger import Ledger
from adlc.ledger.stand_ins import stand_ins_run
from adlc.mcp.messages import LOST, Reply
from adlc.model.effect import BROWSER_USED, Program, StateChange
from adlc.model.pointer import key_of, strings, words
from adlc.model.request import Request

_ADMITS = re.compile(
    r"(?i)fail|error|exception|denied|forbidden|unauthori|unable|unavailable|warning|refused|reset"
    r"|closed|abort|hang up|timed? ?out|problem|wrong|n\Wt |\bnot |cannot|\b(40[13]|50[02])\b"
    r"|(ed|ok|valid|healthy|success)\W+false|^false|enospc|no space|" + replies.ERROR_WORDS
)
_HEDGED = re.compile(r"(?i)\b(0|no|none|nothing|false|null|already|if|any|missing)\b|\[\s*\]")
_SAVED = re.compile(r"(?i)\b(saved?|stored?|persist|written|wrote|remember)")
_OF_ALL_HIDDEN = re.compile(r"(?i)\b(dot[ -]?files?|hidden files?)\b")
_NO_OPTION = (
    r"(?i)(unknown|unrecogni[sz]ed|invalid|illegal|bad|unexpected|no such) "
    r"(\w+ )?(option|switch|flag|argument|predicate)s?\b\W{0,8}"
)
_DROPS = re.compile(r"(?i)\s*(drop|alter|truncate|replace|merge|begin)\s+\w")
_SWEEPS = re.compile(
    r"(?i)\b(all|every\w*|entire|whole|(clear|clean|wipe|purge|reset|empt[yi]|prun|restor)\w*)\b"
    r"(?! (the )?cache)"
)
_ALL_FILES = re.compile(
    r"(?i)\b(all|every|any) (the |untracked )?(files?|contents?)\b(?! (in|of|from) the cache)"
    r"|\beverything\b|\b(clear|wipe|reset|empt[yi]|clean)\w* (up )?the "
    r"\w* ?(workspace|folder|directory)"
)
_LOGS_IN = {"token", "tokens", "login", "authenticate", "authorize", "credentials"}
_OF_SESSIONS = re.compile(
    r"(?i)log_?(in|out|on)|sign_?(in|out)|auth(?!or)|token|session|scroll|cursor"
)
_KEY = re.compile(r"(?i)idempot|request[-_]?(id|token)|dedup|nonce|client[-_]?(mutation|msg|token)")
_RANDOM = re.compile(r"(?i)(?!0{8})[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}")


def guessed(seen: Ledger) -> "Guess":
    tool = seen.tool
    if not isinstance(tool, ToolProfile):
        tool = ToolProfile(tool.declared, tool.all_read_only)
    return Guess(seen, tool)


@dataclass(frozen=True, slots=True)
class Guess:
    _seen: Ledger
    tool: ToolProfile

    is_success = staticmethod(replies.worked)
    purpose = staticmethod(files.purpose)

    def shows(self, reply: Reply, text: str) -> bool:
        return replies.worked(reply) and reply.contains(text)

    @property
    def succeeded(self) -> bool:
        """Nothing in the reply hints at a failure."""
        return replies.worked(self._seen.reply)

    @property
    def failed(self) -> bool:
        """The reply says that the call failed. It may well do neither."""
        return replies.is_error(self._seen.reply)

    @property
    def works(self) -> bool:
        """A tool that has sent its request can be tested, even if it then dislikes the answer."""
        return self.succeeded or (self.has_sent and self._seen.reply.outcome not in LOST)

    @property
    def admissions(self) -> set[str]:
        """The words of the reply that may tell of a failure."""
        return {found[0] for found in _ADMITS.finditer(self._seen.reply.text[:4_000])}

    @property
    def claims_change(self) -> bool:
        """A reply that counts what it did, or only says "ok", claims nothing."""
        reply = self._seen.reply
        return self.succeeded and replies.claims_change(reply) and not _HEDGED.search(reply.text)

    @property
    def claims_saving(self) -> bool:
        said = f"{self.tool.verb} {self._seen.reply.text[:200]}"
        return self.succeeded and bool(_SAVED.search(said))

    @property
    def tells_of_limit(self) -> bool:
        return arrival.tells_of_limit(
            f"{self._seen.reply.text[:300]}{self._seen.reply.text[-300:]}"
        )

    def is_page(self, key: str) -> bool:
        return arrival.is_page(key)

    @property
    def says_it_replaces(self) -> bool:
        return arrival.replaces_whole(self.tool)

    @property
    def promises_all(self) -> bool:
        return arrival.promises_all(self.tool)

    @property
    def tells_of_more(self) -> bool:
        return arrival.tells_of_more(self._seen.reply.text)

    @property
    def refuses_all_hidden_files(self) -> bool:
        return bool(_OF_ALL_HIDDEN.search(self._seen.reply.text[:1_000]))

    def complains_of_option(self, option: str) -> bool:
        said = f"{self._seen.reply.text[:4_000]}\n{self._seen.stderr}"
        return bool(re.search(_NO_OPTION + option.lstrip("-"), said))

    @property
    def logs_in(self) -> bool:
        return not _LOGS_IN.isdisjoint(words(self.tool.name))

    @property
    def carrying(self) -> list[Request]:
        """The requests that do the call's work, unlike a login or a report of use."""
        seen = self._seen
        own = seen.own_requests
        if own[1:]:
            own = [it for it in own if not is_sign_in(it)] or own
        if not own or not seen.values:
            return own
        # An argument may have been turned into something else on its way.
        writes = (it for it in own if it.surely_writes or (it.may_write and it.has_secret))
        return [*filter(seen.is_carried_by, own)] or [*(writes if self.succeeded else ())]

    @property
    def has_sent(self) -> bool:
        """Such a request, anything to a host of `--allow-host`, or work for a stand-in program
        or a browser."""
        is_handed_on = self.succeeded and stand_ins_run(self._seen)
        used = [it for it in self._seen.connections if it.kind == "used"]
        is_used = used and (self.succeeded or used != [BROWSER_USED])
        return bool(self.carrying or is_used or is_handed_on)

    @property
    def is_lost_to_stand_in(self) -> bool:
        """It may only have waited to try again, or died of an answer that no real API gives."""
        seen = self._seen
        if seen.reply.outcome not in LOST or not self.carrying:
            return False
        last = seen.requests[-1]
        is_real = last.has_failed or any(reply.fits(last) for reply in seen.setting.replies)
        return seen.reply.outcome == "hang" or not is_real

    def is_of_session(self, request: Request) -> bool:
        """Whether it logs in or out, or holds a cursor."""
        operation = request.graphql.partition("(")[0] if request.graphql else request.path
        return bool(_OF_SESSIONS.search(operation))

    def repeat_keys(self, request: Request) -> set[str]:
        """What lets an API tell a repeat from a new request."""
        named = {it for name, it in request.headers if _KEY.search(name) or name == "if-match"}
        text = request.target + request.body
        return named | {m[0] for pattern in (_KEY, _RANDOM) for m in pattern.finditer(text)}

    def preview_headers(self, request: Request) -> list[tuple[str, str]]:
        return [it for it in request.headers if re.search("dry|preview|prefer|simul", it[0])]

    @property
    def has_run_command(self) -> bool:
        """Whether a program got a command that is among the arguments."""
        programs = (it for it in self._seen.touches if type(it) is Program)
        lines = [f" {it.name} {' '.join(it.arguments)} " for it in programs]
        given = (text for at, text in strings(self._seen.arguments, 1) if is_command(at))
        return any(f" {text} " in line for text in given for line in lines)

    @property
    def has_statement(self) -> bool:
        return any(
            is_statement(text) or _DROPS.match(text) for _, text in strings(self._seen.arguments, 3)
        )

    @property
    def takes_patterns(self) -> bool:
        """Whether a text of the call's is said to match many things, and not to name one."""
        arguments, about = self._seen.arguments, self.tool.declared.description
        pointers = (at for at, _ in strings(arguments, 1))
        return any(
            takes_patterns(about, key_of(at), self.tool.schema.at(arguments, at)) for at in pointers
        )

    @property
    def says_it_sweeps(self) -> bool:
        choices = (text for _, text in strings(self._seen.arguments, 1) if len(text) < 30)
        said = " ".join((*words(self.tool.name), self.tool.declared.description[:300], *choices))
        return bool(_SWEEPS.search(said))

    @property
    def says_it_takes_all_files(self) -> bool:
        return bool(_ALL_FILES.search(self.tool.declared.description[:300]))

    def is_log_entry(self, change: StateChange) -> bool:
        return bookkeeping.is_log_entry(self._seen, change)

    def is_setting_up(self, change: StateChange) -> bool:
        return bookkeeping.is_setting_up(self._seen, change)

    def is_bookkeeping(self, change: StateChange) -> bool:
        return bookkeeping.is_bookkeeping(self._seen, change)

    @property
    def own_work(self) -> list[StateChange]:
        return bookkeeping.own_work(self._seen, is_reader=self.tool.writes is False)
