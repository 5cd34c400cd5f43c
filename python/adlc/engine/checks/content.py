"""The check that the bytes written are the bytes asked for."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote_plus

from adlc.engine.checks.base import Subject, Suspicion, written
from adlc.engine.observation import Observation
from adlc.engine.replies import worked
from adlc.model.content import short_diff
from adlc.model.layout import from_workspace, in_arena
from adlc.model.pointer import value_at
from adlc.strategies.awkward import CLOSE, OPEN


def content_mismatch(seen: Observation, subject: Subject) -> Suspicion | None:
    claims = seen.trial.claims
    if not ("keeps" in claims or "text" in claims) or not worked(seen.reply):
        return None
    detail = _lost_lines(seen) if "keeps" in claims else _damaged_text(seen)
    return Suspicion("content_mismatch", detail) if detail else None


def _lost_lines(seen: Observation) -> str | None:
    """Lines that the same edit leaves alone in a plain file must survive in an awkward one."""
    name = seen.trial.claims["file"]
    data = dict(written(seen)).get(in_arena(name))
    if data is None:
        return None
    for line in seen.trial.claims["keeps"]:
        if (wanted := line.encode("latin-1", "replace")) not in data:
            start = re.match(rb"\W*(\w*)", wanted)[1]  # type: ignore[index]
            now = next((row for row in data.splitlines(True) if start in row), b"")
            return (
                f"{name}: a line that the call did not touch was {wanted!r}, and is {now[:200]!r}"
            )
    return None


def _damaged_text(seen: Observation) -> str | None:
    asked = value_at(seen.arguments, tuple(seen.trial.claims["text"]))
    files = {from_workspace(path): data.decode(errors="replace") for path, data in written(seen)}
    if not isinstance(asked, str) or not files:
        return None
    if (ending := seen.trial.claims.get("ending")) is not None:
        if any(text in (asked, asked + ending) for text in files.values()):
            return None
        name = next((name for name, text in files.items() if OPEN in text), next(iter(files)))
        return f"{name} {short_diff(asked, files[name])}"
    nearest = None
    for name, text in files.items():
        if asked in text:
            return None
        for stored in _passages(text):
            if asked in _decodings(stored):
                return None
            nearest = nearest or f"{name} {short_diff(asked, stored)}"
    return nearest or f"the text is in none of the files that changed: {', '.join(files)}"


def _passages(text: str) -> Iterator[str]:
    """Each stretch between the two words that frame the text, or up to the end of the file."""
    for piece in text.split(OPEN)[1:]:
        inner, close, _ = piece.partition(CLOSE)
        yield OPEN + inner + close


def _decodings(stored: str) -> Iterator[str]:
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
