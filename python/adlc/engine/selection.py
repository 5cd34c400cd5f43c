"""Which tools a run tests, and why it leaves the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from adlc.config.settings import Settings
from adlc.guess.tool import ToolProfile
from adlc.lab.target import Target
from adlc.model.errors import InputError
from adlc.model.globs import is_named_by
from adlc.model.result import ToolResult
from adlc.model.text import printable

_OPEN_WORLD = (
    "its openWorldHint says that it reaches the outside world; name it with --tool to test it"
)


@dataclass(frozen=True, slots=True)
class Selection:
    """`usable` may be called, if only as a setup. `chosen` are tested by some shard, and
    `reported` by this one, which leaves out those in `skipped`."""

    usable: tuple[ToolProfile, ...]
    chosen: tuple[str, ...]
    reported: tuple[str, ...]
    skipped: dict[str, ToolResult]


def select(tools: Sequence[ToolProfile], target: Target, *, are_new: bool = False) -> Selection:
    """With `are_new`, of tools that the server announced later. Any shard may see those."""
    names, settings = [tool.name for tool in tools], target.settings
    named = {*settings.tools, *(call.tool for seed in settings.seeds for call in seed.calls)}
    exact = (name for name in settings.skip if "*" not in name)
    for name in () if are_new else sorted({*named, *exact}.difference(names)):
        close = get_close_matches(name, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(names)}"
        raise InputError(f"the server has no tool {name!r}; {printable(hint, 600)}")
    skipped: dict[str, ToolResult] = {}
    for tool in tools:
        if why := _forbidden(tool.name, settings):
            skipped[tool.name] = ToolResult(tool.name, "skipped", reason=why, skipped_by_user=True)
        elif tool.is_open_world and tool.name not in named and target.reaches_outside:
            skipped[tool.name] = ToolResult(tool.name, "skipped", reason=_OPEN_WORLD)
    listed = [name for name in names if name in (settings.tools or names)]
    part, parts = settings.shard if settings.shard and not are_new else (1, 1)
    # By name, since a server need not list its tools in the same order each time.
    resources = {tool.name for tool in tools if tool.is_resource}
    own = {*sorted({*listed} - resources)[part - 1 :: parts], *(resources if part == 1 else ())}
    return Selection(
        usable=tuple(tool for tool in tools if tool.name not in skipped),
        chosen=tuple(name for name in listed if name not in skipped),
        reported=tuple(name for name in listed if name in own),
        skipped=skipped,
    )


def _forbidden(name: str, settings: Settings) -> str | None:
    allowed = settings.allowed_tools
    if is_named_by(name, settings.banned_tools) or not (
        allowed is None or is_named_by(name, allowed)
    ):
        return "the client's config file (--config) bans it"
    return "skipped by the settings" if is_named_by(name, settings.skip) else None
