"""Where the credentials are in code, settings and commands, going by the text alone."""

import re
from collections.abc import Iterator

from adlc.history.file_kinds import FileKind
from adlc.model.credentials import (
    Span,
    is_credential,
    is_issued,
    is_opaque,
    spans_in_code,
    spans_in_file,
    spans_in_settings,
)

_KEY_MARK = re.compile(
    r"-{4,5} ?(BEGIN|END) [A-Z\d ]{0,40}PRIVATE KEY[A-Z ]{0,9}-{4,5}|PuTTY-User-Key-File"
)
_BASE64 = re.compile(r"(?<![A-Za-z\d+/])[A-Za-z\d+/]{60,}+=*")
# Each is sure by its shape, or by the word before it.
_SURE = [
    re.compile(pattern)
    for pattern in (
        r"\b(?P<value>A[KS]IA[A-Z\d]{16}|AIza[\w-]{35}|SG\.[\w-]{20,}+\.[\w-]{20,}+)",
        r"(?<![\w-])(?P<value>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)",
        r"(?<![\w-])(?P<value>(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|[sr]k_(?:live|test)_"
        r"|sk-(?:ant|proj)-)[\w-]{10,}+)",
        r"(?i)\bbearer +(?=[\w.~+/-]{0,200}\d)(?P<value>[\w.~+/-]{8,}+=*)",
        r"""(?i)\bauthorization["']?: ?["']?(?:bearer|basic|token|bot|apikey) """
        r"""(?P<value>[\w.~+/:=-]++)""",
        r"""(?i)\bcookie: ?(?P<value>[\w.-]++=[^"'\n]++)""",
    )
]
_WORD = r"""(?P<value>"[^"\n]*+"|'[^'\n]*+'|[^\s"']++)"""
_IN_A_COMMAND = [
    re.compile(pattern)
    for pattern in (
        r"""(?<!\S)(?:-[A-Za-z]{0,4}[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =])"""
        r"""(?P<quote>["'])?[^\s:/"']{0,200}+:(?!\d++(?!\S)|//)"""
        r"""(?P<value>(?(quote)[^"'\n]++|\S++))""",
        rf"\b(?:mysql|mariadb)\w*+ [^\n;|&]{{0,300}}?(?<= )-p{_WORD}",
        rf"\b(?:sshpass|login|mongo\w*+) [^\n;|&]{{0,300}}?(?<= )-p ?{_WORD}",
        rf"\bredis-cli [^\n;|&]{{0,300}}?(?<= )-a {_WORD}",
        rf"\bcurl [^\n;|&]{{0,300}}?(?<= )-b {_WORD}",
        rf"\bsecret set [^\n;|&]{{0,300}}?(?<= )(?:-b|--body)[ =]{_WORD}",
        rf"\b(?:echo|printf)(?: -n)? {_WORD} *\|[^\n]{{0,200}}?"
        r"(?:-stdin|-with-token|sudo -S|passwd)",
        rf"(?<= )pass:{_WORD}",
        r"(?i)\b(?:identified by|password) '(?P<value>[^'\n]++)'",
    )
]
_LITERAL = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)\\*+["']?+\]?+(?::[ ]?[\w\[\]|&' ]{1,30}?(?==))?[ \t]*+
    (?P<sign>:=|=>|[!=]==?|[=:,(])\s{0,40}+[rbu]?(?P<quote>(?P<long>"{3}|'{3})|\\*+["'`])
    (?=(?P<value>(?:(?!(?P=quote))(?:\\.|[^\\\n]|(?(long)\n|(?!)))){1,2000}+))""",
    re.X,
)
# As in `aws configure set aws_secret_access_key VALUE`, or a Dockerfile's `ENV API_KEY VALUE`.
_AFTER_A_VERB = re.compile(
    rf"\b(?:set|setenv|config|ENV)(?: -[\w-]++)* (?P<name>[\w./:-]++) {_WORD}"
)
_BEFORE_A_COMMAND = re.compile(r"""(?<!\S)([A-Z_][A-Z\d_]*+=[^\s"'\\]++) """)
_REFERENCE = re.compile(r"\$[A-Z_][A-Z\d_]*|\$\{\w+\}|\$\{\{[\w. ]*(\}\})?|\$\(\w+")


def spans_in(text: str, kind: FileKind) -> list[Span]:
    """They may overlap."""
    found = [*sure_spans(text), *_literals(text)]
    if kind is FileKind.CODE:
        found += spans_in_code(text)
    else:
        apart = _BEFORE_A_COMMAND.sub("\\1\n", text) if kind is FileKind.SHELL else text
        found += spans_in_file(text) if kind is FileKind.LOGINS else spans_in_settings(apart)
        named = (
            it for it in _AFTER_A_VERB.finditer(text) if is_credential(it["name"], it["value"])
        )
        found += (it.span("value") for it in named)
    found += (it.span("value") for pattern in _IN_A_COMMAND for it in pattern.finditer(text))
    return [it for it in found if not _REFERENCE.fullmatch(text, *it)]


def sure_spans(text: str) -> Iterator[Span]:
    yield from private_keys(text)
    yield from (it.span("value") for pattern in _SURE for it in pattern.finditer(text))
    for word in re.finditer(r"[\w-]{20,}+", text):
        is_long = len(word[0]) >= 28 and is_opaque(word[0]) and _is_mixed(word[0], 4)
        if is_long or (is_issued(word[0]) and _is_mixed(word[0])):
            yield word.span()
    # A line of a key may have been copied without its first and last.
    for run in _BASE64.finditer(text):
        is_digest = re.search(r"sha\d+-\Z", text[max(0, run.start() - 7) : run.start()])
        if _is_mixed(run[0]) and not is_digest:
            yield run.span()


def private_keys(text: str) -> list[Span]:
    """With one of its two marks missing, a key goes as far as the text could be one."""
    spans: list[Span] = []
    marks, done = list(_KEY_MARK.finditer(text)), 0
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        if mark.start() < done:
            continue
        if mark[1] == "END":
            start = mark.start() - _length_of_body(text[done : mark.start()][::-1])
            spans.append((start, mark.end()))
        elif following and following[1] == "END":
            spans.append((mark.start(), following.end()))
        else:
            rest = text[mark.end() : following.start() if following else None]
            spans.append((mark.start(), mark.end() + (_length_of_body if mark[1] else len)(rest)))
        done = spans[-1][1]
    return spans


def _length_of_body(text: str) -> int:
    body = re.match(r"(?:(?:\s|\\n|n\\)++[A-Za-z\d+/=]++(?![^\s\\\"']))*+", text)
    return body.end() if body else 0


def _is_mixed(word: str, every: int = 6) -> bool:
    """As random letters are, and a name or a path made of words is not."""
    changes = len(re.findall(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]", word))
    return changes * every >= len(word) and word != word.lower()


def _literals(text: str) -> Iterator[Span]:
    for match in _LITERAL.finditer(text):
        name, value = match["name"], match["value"]
        is_docstring = match["sign"] == ":" and match["long"]
        if is_docstring or not value.strip():
            continue
        if match["sign"] == "," and (not name.isupper() or value.isupper()):
            continue
        if match["sign"] == "(" and not re.search(r"(?i)(pass\w*|secret|apikey|token)\Z", name):
            continue
        is_place = re.match(r"\w+://|[~.]*/[\w.-]+(/[\w.-]+)*\Z", value)
        if is_credential(name.rpartition(".")[2], value) and not is_place:
            yield match.span("value")
