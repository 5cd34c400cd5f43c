"""The check that links to a renamed note still lead to it."""

import html
import posixpath
import re
from urllib.parse import unquote

from adlc.checks.check import Controls, Failure, check
from adlc.ledger.ledger import Ledger
from adlc.model.oracle import KeepsLinks

# As in CommonMark: in angle brackets, or with no space and only balanced or escaped parentheses.
_TARGET = r"(?:<(?P<quoted>(?:\\.|[^<>\\])*)>|(?P<bare>(?:\\\S|[^\s()\\]|\([^\s()]*\))+))"
_TITLE = r"""(?: +["'].*["'])?"""
_STYLES = {
    "inline": re.compile(rf"inline: \[.*?\]\({_TARGET}{_TITLE}\)"),
    "wiki": re.compile(r"wiki: \[\[(?P<name>.*?)(?:[|#].*?)?\]\]"),
    "defined": re.compile(rf"\[defined\]: (?:<(?P<quoted>.*)>|(?P<bare>\S+)){_TITLE} *$"),
}


@check(
    "warning",
    "a rename broke links that it keeps for a plain name",
    "The new name is pasted into each link as it is. Percent-encode it, insert it literally, and "
    "refuse a name that a link cannot hold.",
)
def broken_link(seen: Ledger, _: Controls) -> Failure | None:
    keeps, made = seen.case.oracle(KeepsLinks), _new_files(seen)
    if not (keeps and made and (path := _planted(seen, keeps.name))):
        return None
    working = working_links(seen, keeps.name)
    for style in (it for it in keeps.styles if it not in working):
        line = _line(seen, path, style)[:200]
        return Failure(f"{path}: the line {line!r} does not lead to {made[0]}")
    return None


def working_links(seen: Ledger, name: str) -> tuple[str, ...]:
    """The styles whose link, in the planted note `name`, leads to a file that the call made."""
    path, made = _planted(seen, name), _new_files(seen)
    links = {style: form.match(_line(seen, path, style)) for style, form in _STYLES.items()}
    return tuple(
        style
        for style, link in links.items()
        if link and any(_leads_to(file, link, posixpath.dirname(path)) for file in made)
    )


def _leads_to(file: str, link: re.Match[str], folder: str) -> bool:
    if link.re is _STYLES["wiki"]:
        endings = f"/{link['name']}", f"/{link['name']}.md"
        return any(f"/{it}".endswith(endings) for it in (file, unquote(file)))
    text = html.unescape(re.sub(r"\\([^\w\s])", r"\1", link["quoted"] or link["bare"] or ""))
    target = unquote(text.partition("#")[0])
    # Some stores of notes take a link from their top.
    return file in (posixpath.normpath(posixpath.join(folder, target)), target.lstrip("/"))


def _line(seen: Ledger, path: str, style: str) -> str:
    item = seen.new(path)
    lines = item.data.decode(errors="replace").splitlines() if item else []
    return next((line for line in lines if line.lstrip("[").startswith(style)), "")


def _planted(seen: Ledger, name: str) -> str:
    return next((it.path for it in seen.case.plants if posixpath.basename(it.path) == name), "")


def _new_files(seen: Ledger) -> list[str]:
    """Empty unless a file is gone too, since a refusal may still write a log."""
    if not any(change.kind == "deleted" for change in seen.files):
        return []
    return [path for path, _ in seen.written() if not seen.old(path)]
