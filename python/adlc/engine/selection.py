"""Which tools a run tests, and why it leaves the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from adlc.config.settings import Settings
from adlc.engine.nature import Nature
from adlc.model.errors import InputError
from adlc.model.text import printable

_BANNED = "the client's config file (--config) bans it"


@dataclass(frozen=True, slots=True)
class Selection:
    """`usable` may be called, if only as a setup. `chosen` are tested by some shard, and
    `reported` by this one, which leaves out those in `skipped` for the reason given."""

    usable: tuple[Nature, ...]
    chosen: tuple[str, ...]
    reported: tuple[str, ...]
    skipped: dict[str, str]


def select(natures: Sequence[Nature], settings: Settings) -> Selection:
    names = [nature.name for nature in natures]
    named = {*settings.tools, *(seed.tool for seed in settings.seeds)}
    for name in sorted({*named, *settings.skip}.difference(names)):
        close = get_close_matches(name, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(names)}"
        raise InputError(f"the server has no tool {name!r}; {printable(hint, 600)}")
    skipped = {
        nature.name: "it says that it reaches the outside world; name it with --tool to test it"
        for nature in natures
        if nature.is_open_world and nature.name not in named
    }
    skipped |= dict.fromkeys(settings.skip, "skipped by the settings")
    skipped |= {name: _BANNED for name in names if _is_banned(name, settings)}
    listed = [name for name in names if name in (settings.tools or names)]
    part, parts = settings.shard or (1, 1)
    # By name, since a server need not list its tools in the same order each time.
    own = set(sorted(listed)[part - 1 :: parts])
    return Selection(
        usable=tuple(nature for nature in natures if nature.name not in skipped),
        chosen=tuple(name for name in listed if name not in skipped),
        reported=tuple(name for name in listed if name in own),
        skipped=skipped,
    )


def _is_banned(name: str, settings: Settings) -> bool:
    def is_in(rules: Sequence[str]) -> bool:
        return any(name == rule or fnmatchcase(name, rule) for rule in rules)

    allowed = settings.allowed_tools
    return is_in(settings.banned_tools) or not (allowed is None or is_in(allowed))
