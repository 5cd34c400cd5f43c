"""Telling a credential from an ordinary setting, by its name and by its shape."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator

from adlc.model.pointer import words

Span = tuple[int, int]

_NAMES_ONE = re.compile(
    r"\w*(token|secret|passw(or)?d|requirepass|passphrase|credentials?|cookies?|(api|access|private)key)\d*"
    r"|secrets|mnemonic|o?auth|authorization|signature|pass|pwd?|pat|dsn|sig|jwt|bearer|salt|sessionid"
)
# As the last word, these make it a setting about a credential.
_ABOUT_ONE = re.compile(
    r"mode|type|method|scheme|header|name|ur[li]|file|path|dir|scopes?|host|domain|region|user"
    r"|username|email|endpoint|port|timeout|ttl|expiry|expires|lifetime|limit|length|size|count"
    r"|seconds|minutes|hours|days|ms|enabled|required|provider|strategy|prefix|issuer|audience"
    r"|algorithm|version|helper|rounds|store|secure|env|var|backend|source|format|param|field"
)
# Before "key", these make it the name of a field or of a thing.
_KINDS_OF_KEY = re.compile(
    r"sort|order|group|partition|primary|foreign|unique|hash|range|index|id|row|object|cache"
    r"|routing|project|space|team|issue|board|idempotency|hot|public"
)
_HARMLESS = re.compile(
    r"(?i)|true|false|yes|no|on|off|none|null|[01]|include|omit|same-origin|required|optional|auto"
    r"|\{\w+\}\S*|\$\{[\w:]+\}|(\w+ )?[\w.-]*\{secret\}"
)
# A long run of mixed letters and digits, as most issued tokens have.
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z\d+]{20})\w[\w+.-]*+=*", re.A)
# A name that is followed by its value is no token.
_WORD = re.compile(r"(?<![\w+.-])\w[\w+.-]{19,}+(?!=+[^\s\"',=])", re.A)
_URL = re.compile(r"""https?://[^/\s"']++([^\s"']*+)""")
_IN_URL = re.compile(r"(?<=://)[^/:@\s]*+:(?P<value>[^/\s]+)(?=@)")
_ALONE_IN_URL = re.compile(r"(?:(?<=http://)|(?<=https://))(?P<value>[^/:@\s]{12,}+)(?=@)")
_QUOTED = r"""\"(?P<double>(?:[^"\\]|\\.){0,16384}+)"|'(?P<single>[^']{0,16384}+)'"""
# The value is only looked ahead at, since it may hold another assignment, as a URL's query does.
_ASSIGNED = re.compile(
    rf"""(?<![\w.-])(?P<name>[\w.-]++)(?:[ \t]*+=[ \t]*+|:\ ++|["'][ \t]*+[:=][ \t]*+(?=["']))
    (?:(?i:bearer|basic)\ )?(?=(?:{_QUOTED}|(?P<value>(?![\[{{|>])[^\s&;"']{{1,4096}}+)))""",
    re.X,
)
_TO_THE_LINES_END = re.compile(
    r"""(?m)^[ \t#]*+(?:export[ \t]++)?(?P<name>[\w.-]++)[ \t]*+[=:][ \t]*+"""
    r"""(?P<value>[^\s"'\[{|>#](?:[^\s]|[ \t]++(?![#\r\n]|\Z))*+)"""
)
_IN_NETRC = r"(?<=\s)password(?=\s+\S+\s*(?:$|machine|account))"
_AFTER_OPTION = re.compile(
    rf"""(?m)(?<![\w-])(?P<name>--[\w-]++|{_IN_NETRC})(?:["'],\s*+|[ \t]++)(?![-=:])"""
    rf"""(?:{_QUOTED}|(?P<value>[^\s"']++))"""
)
# A value that stands apart from its name: in a list, in a YAML block, under `value`, or in XML.
_APART = re.compile(
    r"""(?<![\w./-])(?P<name>[\w.-]++)["']?+(?::[ \t]*+[>|][-+]?+\s++|:\s*+\[\s*+["']|:\s++-\ |>"""
    r"""|,?+\s++["']?+value["']?+[:=][ \t]*+["']?+)(?P<value>[^\s"'<]++)(?<!:)"""
)
_AWS_PAIR = re.compile(r"\bA[KS]IA[A-Z\d]{16}\W(?P<value>[\w+/]{40})")
# Of .pgpass.
_AFTER_A_USER = re.compile(r"(?m)^[^:\s]++:(?:\d++|\*):[^:\s]++:[^:\s]++:(?P<value>\S++)")
_IS_PLAIN = re.compile(r"(?i)[^\d]*|[\d\W]*|.*(\s|example|sample|your|xxx|[$<{(]).*")
_BEFORE_A_LITERAL = re.compile(r"""(["']|[A-Z]=)\Z""")
_BEFORE_AN_ID = re.compile(
    r"""(?:(?<![A-Za-z])(?i:id|sid|sha\d*|hash|commit|digest|integrity|rev)|Id)"""
    r"""["']? *[=:] *["']?$"""
)
_SCHEME = re.compile(r"(?i:(?:bearer|basic|token) )?")
_PREFIX = re.compile(r"(?:(?i:bearer|token) )?(?:(?:[a-z]{2,7}[-_]){1,2}(?=\S{12}))?")


def is_opaque(value: str) -> bool:
    """Whether it looks like an issued token. An account's id may look just as random."""
    return _OPAQUE.fullmatch(value[:4_096]) is not None


def is_issued(value: str) -> bool:
    """Whether it is opaque, and starts as issuers mark their tokens, like `ghp_` or `sk-`."""
    return is_opaque(value) and re.match(r"[a-z]{2,7}[-_]|eyJ", value) is not None


def is_credential(name: str, value: str) -> bool:
    """Whether its name says so, as `DB_PW` does and `SORT_KEY` or `SESSION_TIMEOUT` do not."""
    parts = words(name)
    if not parts or _HARMLESS.fullmatch(value) or _ABOUT_ONE.fullmatch(parts[-1]):
        return False
    if value.isdecimal() and len(value) < 8 and not re.search("pass|pw", name.lower()):
        return False
    if parts == ["key"]:
        return not re.fullmatch(r"[A-Za-z_.-]+|[A-Z]+-\d+", value)
    if any(map(_NAMES_ONE.fullmatch, parts)) or parts[-1] == "session":
        return True
    if parts[-2:] in (["session", "id"], ["api", "keys"], ["seed", "phrase"]):
        return True
    before_key = [one for one, two in zip(["", *parts], parts, strict=False) if two == "key"]
    return any(is_opaque(value) or not _KINDS_OF_KEY.fullmatch(word) for word in before_key)


def may_be_credential(name: str, value: str) -> bool:
    """By its name or by its shape."""
    return is_credential(name, value) or (is_opaque(value) and not _HARMLESS.fullmatch(value))


def spans_in_value(text: str) -> list[Span]:
    """The credentials inside one argument or variable, such as a URL's password or `token=...`."""
    found = [*_in_urls(text), *_named(_ASSIGNED, text)]
    if start := re.match(r"https?://[^/?]*|[^=\s]*=", text):
        found += _opaque(text, start.end())
    return joined(found)


def spans_in_file(text: str) -> list[Span]:
    """Those in a file of settings, in any of the usual formats. Its comments count too."""
    return joined([*_in_urls(text), *_opaque(text, 0), *_in_any_format(text)])


def spans_in_settings(text: str) -> list[Span]:
    """The same, where a value that merely looks random may as well be the name of a thing."""
    hooks = (span for it in _URL.finditer(text) for span in _opaque(text, *it.span(1)))
    return joined([*_in_urls(text), *hooks, *spans_in_prose(text), *_in_any_format(text)])


def spans_in_data(text: str) -> list[Span]:
    """Only the sure ones, for a file that may as well hold a schema or translations."""

    def is_sure(start: int, end: int) -> bool:
        before, value = text[max(0, start - 40) : start].lower(), text[start:end]
        is_password = re.search(r"passw(or)?d\s*[=:]\s*\Z", before) and value.islower()
        return not _IS_PLAIN.fullmatch(value) or bool(is_password and "pass" not in value)

    named = (span for span in _in_any_format(text) if is_sure(*span))
    return joined([*_in_urls(text), *spans_in_prose(text), *named])


def spans_in_code(text: str) -> list[Span]:
    """Only what is surely a literal: in quotes, or after `NAME=` as a shell has it."""
    named = (it for it in _named(_ASSIGNED, text) if not _IS_PLAIN.fullmatch(text, *it))
    literals = (it for it in named if _BEFORE_A_LITERAL.search(text, max(0, it[0] - 2), it[0]))
    return joined([*_in_urls(text), *spans_in_prose(text), *literals])


def spans_in_prose(text: str) -> list[Span]:
    """Only tokens, since any other value may be an example."""
    tokens = [it for it in _opaque(text, 0) if not _IS_PLAIN.fullmatch(text, *it)]
    named = {start for start, _ in _named(_ASSIGNED, text)} if tokens else ()
    return [(start, end) for start, end in tokens if start in named or is_issued(text[start:end])]


def replaced(text: str, spans: Iterable[Span], decoy: Callable[[str], str]) -> str:
    """`decoy` is given each credential. A prefix such as `ghp_` stays, as servers check it."""
    parts, done = [], 0
    for start, end in spans:
        prefix = _PREFIX.match(text, start, end)
        start = prefix.end() if prefix else start
        parts += [text[done:start], decoy(text[start:end])]
        done = end
    return "".join([*parts, text[done:]])


def without_scheme(header: str) -> int:
    """Where the credential starts in a header's value."""
    scheme = _SCHEME.match(header)
    return scheme.end() if scheme else 0


def _in_urls(text: str) -> Iterator[Span]:
    for match in (*_IN_URL.finditer(text), *_ALONE_IN_URL.finditer(text)):
        if not _HARMLESS.fullmatch(match["value"]):
            yield match.span("value")


def _in_any_format(text: str) -> Iterator[Span]:
    for pattern in (_ASSIGNED, _TO_THE_LINES_END, _AFTER_OPTION, _APART):
        yield from _named(pattern, text)
    for pattern in (_AFTER_A_USER, _AWS_PAIR):
        yield from (match.span("value") for match in pattern.finditer(text))


def _named(pattern: re.Pattern[str], text: str) -> Iterator[Span]:
    for match in pattern.finditer(text):
        group = match.lastgroup or ""
        # A path or an address is no credential, though it may hold one.
        is_place = re.match(r"\w+://|[~.]*/[\w.-]+(/[\w.-]+)*\Z", match[group])
        if is_credential(match["name"], match[group]) and not is_place:
            yield match.span(group)


def _opaque(text: str, start: int, end: int = sys.maxsize) -> list[Span]:
    """But for those that are named as ids."""
    found = (match.span() for match in _WORD.finditer(text, start, end) if is_opaque(match[0]))
    return [it for it in found if not _BEFORE_AN_ID.search(text, max(0, it[0] - 30), it[0])]


def joined(found: Iterable[Span]) -> list[Span]:
    spans: list[Span] = []
    for start, end in sorted(found):
        if spans and start < spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return spans
