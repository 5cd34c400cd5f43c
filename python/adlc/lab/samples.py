"""The sample files that a case names. They are planted only for the cases that do."""

import posixpath
import re
from collections.abc import Container

from adlc.arena.repository import AHEAD, ORIGIN, REMOTE
from adlc.arena.samples import has_sample
from adlc.guess.arguments import words_for
from adlc.model.case import ArenaCase
from adlc.model.layout import in_arena
from adlc.model.oracle import Expects
from adlc.model.pointer import strings, words
from adlc.model.step import Plant

_NAMED = re.compile(r"(?:(?:file://)?\{workspace\}/)?(sample(?:\.tar)?\.\w{1,8})")


def samples_for(case: ArenaCase, present: Container[str]) -> tuple[Plant, ...]:
    """But for what is `present` in the arena. A spec's expectation is about the files it has."""
    texts = [text for call in case.calls for _, text in strings(call.arguments, items=2)]
    texts += [plant.source for plant in case.plants if plant.kind in ("decoy", "copy")]
    names = [found[1] for found in map(_NAMED.fullmatch, texts) if found]
    names = [name for name in names if has_sample(posixpath.splitext(name)[1]) or name == REMOTE]
    titles = [call.tool for call in case.calls]
    if in_arena(".git/config") in present:
        if ORIGIN in texts or any("git" in words(it) and words_for("remote", it) for it in titles):
            names.append(REMOTE)
        names += {AHEAD}.intersection(texts)
    has_push = any("push" in words(title) for title in titles)
    return tuple(
        Plant("sample", name, "behind" if name == REMOTE and has_push else "")
        for name in ([] if case.oracle(Expects) else sorted({*names}))
        if in_arena(name) not in present
    )
