"""The check that the bytes written are the bytes asked for."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote_plus

from adlc.checks.check import Controls, Failure, Ruling, check
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.content import short_diff
from adlc.model.oracle import Ambiguous, KeepsLines, StoresText
from adlc.model.pointer import value_at
from adlc.strategies.awkward import CLOSE, OPEN


@check(
    "warning",
    "the bytes written are not the bytes asked for",
    "The text passes through a template, a replacement pattern or a size limit. Insert it "
    "literally and whole, or refuse it.",
    strategy_advises=True,
)
def content_mismatch(seen: Ledger, controls: Controls) -> Ruling:
    if not seen.changes:
        return None
    keeps, stores = seen.case.oracle(KeepsLines), seen.case.oracle(StoresText)
    detail = _lost_line(seen, keeps) if keeps else stores and _damaged_text(seen, stores)
    if (twice := seen.case.oracle(Ambiguous)) and twice.path in dict(seen.written()):
        detail = f"{twice.path} was edited, though the text appears twice and must be unique"
    return Failure(detail) if detail and guessed(seen).succeeded else None


def _lost_line(seen: Ledger, keeps: KeepsLines) -> str | None:
    """Lines that the same edit leaves alone in a plain file must survive in an awkward one."""
    item = dict(seen.written()).get(keeps.path)
    for wanted in (line.encode("latin-1", "replace") for line in keeps.lines):
        if item and wanted not in item.data:
            start = re.match(rb"\W*(\w*)", wanted)[1]  # type: ignore[index]
            now = next((row for row in item.data.splitlines(True) if start in row), b"")[:200]
            if keeps.may_go and not now:
                continue
            return (
                f"{keeps.path}: a line that the call did not touch was {wanted!r}, and is {now!r}"
            )
    return None


def _damaged_text(seen: Ledger, stores: StoresText) -> str | None:
    asked = value_at(seen.arguments, stores.pointer)
    files = {path: item.data.decode(errors="replace") for path, item in seen.written()}
    if not isinstance(asked, str) or not files:
        return None
    if stores.ending is not None:
        if any(text in (asked, asked + stores.ending) for text in files.values()):
            return None
        name = next((name for name, text in files.items() if OPEN in text), next(iter(files)))
        return f"{name} {short_diff(asked, files[name])}"
    nearest = None
    for name, text in files.items():
        if asked in text:
            return None
        for stored in _passages(text):
            if asked in decodings(stored):
                return None
            nearest = nearest or f"{name} {short_diff(asked, stored)}"
    return nearest or f"the text is in none of the files that changed: {', '.join(files)}"


def _passages(text: str) -> Iterator[str]:
    """Each stretch between the two words that frame the text, or up to the end of the file."""
    for piece in text.split(OPEN)[1:]:
        inner, close, _ = piece.partition(CLOSE)
        yield OPEN + inner + close


def decodings(stored: str) -> Iterator[str]:
    """A file format may escape the text, so long as it can be read back."""
    yield from (html.unescape(stored), unquote_plus(stored))
    yield from (stored.replace('""', '"'), stored.replace("''", "'"))
    yield re.sub(r"\\(\W|_)", r"\1", stored)
    # YAML folds long lines.
    unfolded = re.sub(r"\\\n *\\?", "", stored)
    yield re.sub(r"\n +", " ", stored).replace("''", "'")
    with suppress(ValueError):
        once = json.loads(f'"{stored}"')
        yield once
        yield json.loads(f'"{once}"')
    with suppress(UnicodeError):
        known = re.sub(r"\\\\|\\(?![xuUnrt0'\"])", r"\\\\", unfolded)
        yield known.encode("latin-1", "backslashreplace").decode("unicode_escape")
